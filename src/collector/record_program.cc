#include "collector/record_program.h"

#include <sys/resource.h>
#include <unistd.h>

#include <fcntl.h>
#include <fmt/core.h>
#include <cstdlib>
#include <thread>

#include "collector/collector.h"
#include "collector/feed.h"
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

// The last seconds are only in memory, so any disk that has room will do.
std::optional<std::string> SaveElsewhere(recorder::Drain& drain) {
  constexpr std::string_view kExtension = ".opline";
  const char* chosen = std::getenv("TMPDIR");
  for (const char* folder : {chosen != nullptr ? chosen : "/tmp", "/var/tmp", "/dev/shm"}) {
    std::string name = fmt::format("{}/rescued-XXXXXX{}", folder, kExtension);
    const UniqueFd fd(mkostemps(name.data(), kExtension.size(), O_CLOEXEC));
    if (!fd) continue;
    drain.StartOver(fd.get());
    drain.Save();
    if (drain.status()) return name;
    unlink(name.c_str());
  }
  return std::nullopt;
}

// It may still be saving a snapshot.
void LetFinish(Child& process) {
  const Nanos end = MonotonicNow() + std::chrono::seconds(10);
  while (!process.Poll() && MonotonicNow() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

Result<RecordedProgram> RecordProgram(const RecordOptions& options, OutputFile& file,
                                      std::optional<Companion> companion, int* exec_errno) {
  SignalRelay signals;
  std::unique_ptr<PacketServer> server;
  if (options.protocol != nullptr) {
    OPLINE_LET(listening, options.protocol->listen(options.server, options.settings));
    server = std::move(listening);
  }
  const auto collector = std::make_unique<Collector>(file.fd(), options.settings);
  recorder::Drain& drain = collector->drain();
  Feed feed(drain, options.settings.keep_last_ms);
  OPLINE_TRY(collector->Listen(options.command, options.tags));
  OPLINE_TRY(collector->CheckWritten());
  if (const Status listens = file.path().empty() ? Status() : feed.Listen(file.name()); !listens)
    options.warn("'top' and 'snapshot' cannot reach this recording: " + listens.error().what);
  if (companion) feed.AddFollower(std::move(companion->feed));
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
  bool is_writing = true;
  while (!child.Poll()) {
    collector->Serve();
    feed.Serve();
    if (!drain.status() && std::exchange(is_writing, false))
      options.warn(fmt::format("the recording '{}' ends here, and the program runs on: {}",
                               file.name(), drain.status().error().what));
    if (const std::optional<Exit> exit = companion ? companion->process.Poll() : std::nullopt) {
      options.warn(fmt::format("there will be no more {}, as their process {}; recording goes on",
                               companion->job, exit->Text()));
      companion.reset();
    }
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
  if (!drain.status() && options.settings.window() && result.has_events) {
    if (const std::optional<std::string> place = SaveElsewhere(drain))
      result.written = Error{result.written.error().what, "it was saved as " + *place + " instead"};
  }
  feed.Finish();
  if (companion) LetFinish(companion->process);
  return result;
}

}  // namespace opline
