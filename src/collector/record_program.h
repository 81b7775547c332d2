#pragma once

#include <string>
#include <vector>

#include "collector/child.h"
#include "collector/recording_file.h"
#include "recorder/settings.h"

namespace opline {

struct RecordedProgram {
  Exit exit;
  bool has_events = false;
  Status written;
};

// Runs a command to its end with our standard streams, and records it and its children.
// The file is kept from the first event on. See Child::Start for `exec_errno`.
Result<RecordedProgram> RecordProgram(const std::vector<std::string>& command,
                                      const recorder::Settings& settings, RecordingFile& file,
                                      int* exec_errno);

}  // namespace opline
