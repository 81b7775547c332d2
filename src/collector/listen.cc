#include "collector/listen.h"

#include <thread>

#include "collector/signals.h"

namespace opline {

Result<bool> RecordClients(const ServerInfo& protocol, const ListenOptions& options,
                           OutputFile& file, const std::function<void()>& on_ready) {
  const StopSignals signals;
  OPLINE_LET(server, protocol.listen(options.server, options.settings));
  recorder::Drain drain(file.fd(), std::chrono::seconds(1));
  DescribeSetup(drain, options.command, options.tags);
  if (!options.settings.counters.empty())
    drain.Describe({.properties = {{0, "counters", options.settings.counters}}});
  const Nanos end = options.duration_ms == 0
                        ? Nanos::max()
                        : MonotonicNow() + std::chrono::milliseconds(options.duration_ms);
  server->Start({Nanos::min(), Nanos::max()});
  on_ready();
  while (StopSignals::count() == 0 && MonotonicNow() < end && drain.status() &&
         (options.clients == 0 || server->clients_that_left() < options.clients)) {
    std::this_thread::sleep_for(recorder::kLookAtRingsEvery);
    server->Store(drain);
    drain.FlushIfDue();
    OPLINE_TRY(KeepIfWorthIt(drain, file, false));
  }
  server->Finish(drain);
  drain.Finish();
  OPLINE_TRY(CheckWritten(drain));
  OPLINE_TRY(KeepIfWorthIt(drain, file, true));
  return drain.content().has_events;
}

}  // namespace opline
