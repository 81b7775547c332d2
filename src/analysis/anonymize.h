#pragma once

#include "profile/profile.h"

namespace opline {

// Drops the command line, paths, tags, the host's name, and the weights and strings that attributes
// hold. The names of layers, steps and scopes stay.
void Anonymize(Profile& profile);

}  // namespace opline
