#pragma once

#include "analysis/diff/parts.h"

// On a busy machine a model's threads seldom run at the same time. Two models that run in turn are
// then compared by their steadiest executions, which show their work, but not how well it is
// shared.
namespace opline {

bool HasBusyTeam(const Part& part);

// Widens the interval if the fastest executions, which do show that, tell another story.
void AllowForFastest(const Part& part, Change& wall);

}  // namespace opline
