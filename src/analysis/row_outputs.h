#pragma once

#include "analysis/cost/varying_work.h"

namespace opline {

// Gives rows by layer the shape of their result, as far as all the counted runs agree on it.
void AddOutputs(const Profile& profile, const Model& model, const VaryingWork& varying,
                std::vector<Row>& rows);

}  // namespace opline
