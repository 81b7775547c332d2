#include "collector/record_program.h"

#include <sys/resource.h>
#include <unistd.h>

#include "collector/collector.h"
#include "collector/inherited.h"
#include "collector/signal_relay.h"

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

// Each recorded process takes one. The program has been started, and keeps its own limit.
void RaiseLimitOnDescriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Result<RecordedProgram> RecordProgram(const RecordOptions& options, OutputFile& file,
                                      int* exec_errno) {
  SignalRelay signals;
  std::unique_ptr<PacketServer> server;
  if (options.protocol != nullptr) {
    OPLINE_LET(listening, options.protocol->listen(options.server, options.settings));
    server = std::move(listening);
  }
  OPLINE_LET(collector,
             Collector::Start(file.fd(), options.command, options.settings, options.tags));
  OPLINE_TRY(collector->CheckWritten());
  recorder::Drain& drain = collector->drain();
  const recorder::Period period = RestrictToPeriod(options, drain);
  if (server && !options.settings.counters.empty())
    drain.Describe({.properties = {{0, "counters", options.settings.counters}}});
  if (options.sample_hertz > 0) collector->StartSampling(options.sample_hertz);
  ChildOptions program{options.command.words, options.environment};
  program.environment.merge(collector->environment());
  // What the program prints would otherwise land in the recording.
  if (file.goes_to(STDOUT_FILENO)) program.descriptors = {{STDERR_FILENO, STDOUT_FILENO}};
  OPLINE_LET(child, Child::Start(program, exec_errno));
  LetGoOfInheritedDescriptors();
  signals.RelayTo(child.pid(), options.command.words);
  RaiseLimitOnDescriptors();
  if (server) server->Start(period);

  RecordedProgram result;
  const auto keep = [&](bool is_finished) {
    if (MonotonicNow() > period.begin && result.written)
      result.written = KeepIfWorthIt(drain, file, is_finished);
  };
  while (!child.Poll()) {
    collector->Serve();
    signals.Relay();
    signals.FollowIntoStop();
    if (server) server->Store(drain);
    // The last seconds are written only at the end.
    if (!options.settings.window() && !file.kept()) keep(false);
  }
  result.exit = child.Wait();
  result.outlasted_delay = MonotonicNow() > period.begin;
  if (result.exit.signal && MonotonicNow() < period.end)
    drain.Describe({.warnings = {{0, "the program " + result.exit.Text(), true}}});
  if (server) server->Finish(drain);
  collector->Finish();
  keep(true);
  result.died_of_ctrl_c = result.exit.signal == SIGINT && signals.SawCtrlC();
  result.has_events = drain.content().has_events && result.outlasted_delay;
  if (result.written) result.written = collector->CheckWritten();
  return result;
}

}  // namespace opline
