#pragma once

#include <string>

#include "profile/profile.h"

namespace opline {

// A hash of the layers' names and types and their weights' shapes or, if there are no layers, of
// the steps' names. It begins with a letter, so that no engine takes it for a number.
std::string ModelHash(const Profile& profile, ModelId model);

}  // namespace opline
