#pragma once

#include <functional>
#include <map>
#include <string>

#include "collector/child.h"
#include "collector/collector.h"
#include "collector/output_file.h"
#include "collector/packet_server.h"
#include "recorder/settings.h"

namespace opline {

struct RecordOptions {
  recorder::Command command;
  recorder::Settings settings;
  Tags tags;
  std::map<std::string, std::string> environment;  // Besides the collector's own variables.
  const ServerInfo* protocol = nullptr;            // To serve meanwhile.
  ServerOptions server;
  // The part of the program's life to record. 0 is no delay, and no limit.
  std::uint32_t delay_ms = 0;
  std::uint32_t duration_ms = 0;
  std::uint32_t sample_hertz = 0;  // 0 takes no samples of the code.
  // For trouble that the program runs on through.
  std::function<void(std::string_view)> warn;
};

// A process of ours that follows the recording from its start.
struct Companion {
  Child process;
  UniqueFd feed;
  std::string job;  // What is lost with it, such as "metrics".
};

struct RecordedProgram {
  Exit exit;
  bool died_of_ctrl_c = false;
  bool has_events = false;
  bool outlasted_delay = false;
  Status written;
};

// Runs a command to its end with our standard streams, and records it and its children.
// The file is kept as soon as it is worth it. See Child::Start for `exec_errno`.
Result<RecordedProgram> RecordProgram(const RecordOptions& options, OutputFile& file,
                                      std::optional<Companion> companion, int* exec_errno);

}  // namespace opline
