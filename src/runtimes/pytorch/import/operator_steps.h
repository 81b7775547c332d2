#pragma once

#include "profile/profile.h"
#include "runtimes/pytorch/import/events.h"

namespace opline::pytorch {

// Makes each operator's `what` its step. The operators must be sorted, and outermost.
//
// Those of one name in one module are a layer, with a step for each set of shapes. Without modules,
// each set is a layer. With neither there are only steps, one for each name.
void MakeOperatorSteps(Events& events, ModelId model, Profile& profile);

}  // namespace opline::pytorch
