#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collector/collector.h"
#include "collector/output_file.h"
#include "collector/packet_server.h"

namespace opline {

struct ListenOptions {
  recorder::Command command;
  ServerOptions server;
  recorder::Settings settings;
  Tags tags;
  // These end it, unless they are 0. So does a signal.
  std::size_t clients = 0;
  std::uint32_t duration_ms = 0;
};

// Records the programs that connect to a server. Returns whether any did; the file is then kept.
Result<bool> RecordClients(const ServerInfo& protocol, const ListenOptions& options,
                           OutputFile& file, const std::function<void()>& on_ready);

}  // namespace opline
