#pragma once

#include "profile/profile.h"

namespace opline {

// Drops the command line, paths and the host's name. The names of layers, steps and scopes stay.
void Anonymize(Profile& profile);

}  // namespace opline
