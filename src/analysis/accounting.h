#pragma once

#include "analysis/selection.h"
#include "profile/profile.h"

namespace opline {

// wall = layers + inserted + unmapped + wait + outside_steps - overlap, and no part is negative.
struct Accounting {
  Nanos wall{};
  Nanos layers{};
  Nanos inserted{};
  Nanos unmapped{};
  Nanos wait{};
  Nanos outside_steps{};
  Nanos overlap{};
  std::optional<Nanos> device;  // Apart from the rest, which is the host's time.
};

// A step of another model has no layers in this one.
inline StepKind KindIn(const Selection& selection, const Step& step) {
  return step.model == selection.model ? step.kind : StepKind::kUnmapped;
}

Accounting Account(const Profile& profile, const Selection& selection);

}  // namespace opline
