#include "collector/record_program.h"

#include "collector/collector.h"
#include "collector/hook_environment.h"
#include "collector/signals.h"

namespace opline {
namespace {

recorder::Period RestrictToPeriod(const RecordOptions& options, recorder::Drain& drain) {
  using std::chrono::milliseconds;
  const Nanos begin = MonotonicNow() + milliseconds(options.delay_ms);
  const recorder::Period period{
      begin, options.duration_ms > 0 ? begin + milliseconds(options.duration_ms) : Nanos::max()};
  for (const auto& [key, value] :
       {std::pair{"delay_ms", options.delay_ms}, {"duration_ms", options.duration_ms}}) {
    if (value == 0) continue;
    drain.Restrict(period);
    drain.Describe({.properties = {{0, key, std::to_string(value)}}});
  }
  return period;
}

}  // namespace

Result<RecordedProgram> RecordProgram(const RecordOptions& options, RecordingFile& file,
                                      int* exec_errno) {
  const StopSignals signals;
  std::unique_ptr<ArmNnServer> armnn;
  if (options.serves_armnn) {
    OPLINE_LET(server, ArmNnServer::Listen(options.armnn, options.settings));
    armnn = std::move(server);
  }
  OPLINE_LET(hooks, HookEnvironment::Create(options.hooks));
  OPLINE_LET(collector,
             Collector::Start(file.fd(), options.command, options.settings, options.tags));
  OPLINE_TRY(collector->CheckWritten());
  recorder::Drain& drain = collector->drain();
  const recorder::Period period = RestrictToPeriod(options, drain);
  hooks.variables.merge(collector->environment());
  if (armnn) {
    // A program that uses the SDK may be told to go that way.
    hooks.variables.erase("OPLINE_ARMNN");
    if (!options.settings.counters.empty())
      drain.Describe({.properties = {{0, "counters", options.settings.counters}}});
  }
  OPLINE_LET(child, Child::Start({options.command, hooks.variables}, exec_errno));
  StopSignals::ForwardTo(child.pid());
  if (armnn) armnn->Start(period);

  RecordedProgram result;
  const auto keep_once_useful = [&] {
    if (drain.has_events() && MonotonicNow() > period.begin && drain.status() && result.written)
      result.written = file.Keep();
  };
  while (!child.Poll()) {
    collector->Serve();
    if (armnn) armnn->Store(drain);
    // The last seconds are written only at the end.
    if (!options.settings.window()) keep_once_useful();
  }
  StopSignals::ForwardTo(0);
  result.exit = child.Wait();
  result.outlasted_delay = MonotonicNow() > period.begin;
  if (result.exit.signal && MonotonicNow() < period.end)
    drain.Describe({.warnings = {{0, "the program " + result.exit.Text(), true}}});
  if (armnn) armnn->Finish(drain);
  collector->Finish();
  keep_once_useful();
  result.has_events = drain.has_events() && result.outlasted_delay;
  if (result.written) result.written = collector->CheckWritten();
  return result;
}

}  // namespace opline
