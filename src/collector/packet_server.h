#pragma once

#include <memory>

#include "base/result.h"
#include "recorder/drain.h"
#include "recorder/settings.h"

namespace opline {

// The profiler's side of a runtime's own protocol. The recording stores its packets undecoded.
class PacketServer {
 public:
  virtual ~PacketServer() = default;

  // Clients send until the end of the period.
  virtual void Start(recorder::Period period) = 0;
  // Moves what has come into the recording.
  virtual void Store(recorder::Drain& drain) = 0;
  // Takes what is left. Clients that still run must come to no harm.
  virtual void Finish(recorder::Drain& drain) = 0;
  virtual std::size_t clients_that_left() const = 0;
};

struct ServerOptions {
  bool timeline = true;
  bool any_user = false;
};

struct ServerInfo {
  // From here on, clients can connect. `settings` say which counters to select. It is called while
  // the process has one thread.
  Result<std::unique_ptr<PacketServer>> (*listen)(const ServerOptions& options,
                                                  const recorder::Settings& settings);
  const char* client_option;  // What a program must set in order to connect.
  const char* sdk_variable;   // Makes a program that uses the SDK connect too.
};

}  // namespace opline
