#pragma once

#include "profile/profile.h"

namespace opline::link {

// Gives a phase, tokens and a context to the runs of each language model that declares none, going
// by the shapes of their inputs. `files` has each model's graph, or null.
void DeclarePhases(Profile& profile, const IdVector<ModelId, const Graph*>& files);

}  // namespace opline::link
