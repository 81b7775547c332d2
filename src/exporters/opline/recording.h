#pragma once

#include "base/result.h"
#include "profile/profile.h"

namespace opline {

// Writes all of a profile, with its links, as a recording.
Status WriteRecording(const Profile& profile, int fd);

}  // namespace opline
