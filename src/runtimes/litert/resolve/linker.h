#pragma once

#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace opline::link {

// Makes the model's `source`, a TFLite file, its graph. A step's layers so far say only which
// operators they are. The steps come in order of execution.
Status LinkToTfLite(Profile& profile, Model& model, const std::vector<StepId>& steps);

}  // namespace opline::link
