#include "live/monitor.h"

#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/processor_time.h"
#include "collector/inherited.h"
#include "live/exposition.h"
#include "live/http/server.h"

namespace opline::live {
namespace {

using std::chrono::milliseconds;

class Monitor {
 public:
  Monitor(const MonitorOptions& options, UniqueFd feed)
      : options_(options), runs_(Follower(std::move(feed)), options.link) {
    if (options.snapshots.over_us > 0) snapshots_.emplace(options.snapshots, options.recording);
    health_.sample_every = std::max(options.sample_every, 1U);
  }

  void Run() {
    // While scrapes come each second, they alone set the pace.
    constexpr milliseconds kLongestPause(1500), kLongestWait(250);
    while (runs_.follower().state() == Follower::State::kRunning) {
      if (options_.metrics && !server_) Listen(*options_.metrics);
      pollfd feed{runs_.follower().fd(), POLLIN, 0};
      server_ ? server_->Serve(kLongestWait, feed.fd) : void(poll(&feed, 1, kLongestWait.count()));
      if (!Check(runs_.Receive())) return;
      if (MonotonicNow() - advanced_at_ >= kLongestPause) Advance();
    }
    rest_until_ = {};
    Advance();
  }

 private:
  // The port may be free soon, as when a service is restarted, and the program must not wait.
  void Listen(const Address& address) {
    if (MonotonicNow() < listen_at_) return;
    listen_at_ = MonotonicNow() + std::chrono::seconds(1);
    Result<UniqueFd> listener = address.Listen();
    if (!listener) {
      if (!std::exchange(has_failed_to_listen_, true))
        options_.warn(
            fmt::format("cannot serve metrics at {}: {}. Recording goes on, and opline keeps "
                        "trying; free that port, or give --metrics another",
                        address.Text(), listener.error().what));
      return;
    }
    options_.say(
        fmt::format("metrics are at http://{}/metrics", Address::OfSocket(listener->get()).Text()));
    server_.emplace(std::move(*listener), kExpositionType, [this] { return Page(); });
  }

  std::shared_ptr<const std::string> Page() {
    if (Check(runs_.Receive())) Advance();
    if (page_) return page_;
    const replay::RunScanner& scanner = runs_.recording().scanner();
    Health health = health_;
    health.dropped_events = scanner.dropped_events();
    health.dropped_runs += scanner.lost_runs();
    health.dropped_chunks = runs_.follower().skipped_chunks();
    health.lag = runs_.taken_until() > Nanos(0) ? MonotonicNow() - runs_.taken_until() : Nanos(0);
    return page_ = std::make_shared<std::string>(Exposition(metrics_, health));
  }

  // However often it is called, it takes about a tenth of a processor at most.
  void Advance() {
    if (MonotonicNow() < rest_until_) return;
    advanced_at_ = MonotonicNow();
    const Nanos used_before = OwnProcessorTime();
    const std::vector<replay::EndedRun> due = runs_.TakeDue();
    if (!due.empty() && !Check(Count(due))) health_.dropped_runs += due.size();
    if (snapshots_) SaveIfDue(*snapshots_);
    const Nanos earliest = snapshots_ ? snapshots_->earliest_begin() : Nanos::max();
    runs_.recording().KeepFrom(
        std::min(runs_.taken_until(), earliest),
        std::max<Nanos>(snapshots_ ? runs_.follower().keeps_last() : Nanos(0), milliseconds(100)));
    page_.reset();
    rest_until_ = advanced_at_ + std::clamp<Nanos>(10 * (OwnProcessorTime() - used_before),
                                                   milliseconds(100), milliseconds(2000));
  }

  Status Count(const std::vector<replay::EndedRun>& due) {
    OPLINE_LET(excerpt, runs_.Read(due));
    const Profile& profile = *excerpt.profile;
    if (options_.metrics) OPLINE_TRY(metrics_.Add(profile));
    for (std::size_t i = 0; i < due.size(); ++i) {
      const opline::Run run =
          excerpt.runs[i] != kNoRun ? profile.runs[excerpt.runs[i]] : opline::Run();
      if (run.mark != opline::Run::Mark::kNone) continue;
      if (run.has_failed) metrics_.AddFailure(profile, run);
      if (!run.whole && !run.has_failed) ++health_.dropped_runs;
      // A model's first run is always slow.
      if (run.whole && snapshots_ && !due[i].is_first) snapshots_->Consider(profile, run);
    }
    return {};
  }

  void SaveIfDue(SlowRunSnapshots& snapshots) {
    const bool is_running = runs_.follower().state() == Follower::State::kRunning;
    const Nanos pause = std::min<Nanos>(runs_.follower().keeps_last(), std::chrono::seconds(30));
    if (!snapshots.IsDue(is_running ? pause : Nanos(0))) return;
    const Result<std::string> saved = snapshots.Save(runs_.recording().history());
    ++(saved ? health_.snapshots : health_.failed_snapshots);
    saved ? options_.say(*saved) : options_.warn(saved.error().what);
  }

  // The same trouble may come every second, and is told once.
  bool Check(const Status& status) {
    if (status) return true;
    if (std::exchange(last_trouble_, status.error().what) != status.error().what)
      options_.warn("some runs are in the recording only: " + status.error().what);
    return false;
  }

  const MonitorOptions& options_;
  LiveRuns runs_;
  Metrics metrics_;
  Health health_;
  std::optional<SlowRunSnapshots> snapshots_;
  std::optional<HttpServer> server_;
  std::shared_ptr<const std::string> page_;
  Nanos advanced_at_{};
  Nanos rest_until_{};
  Nanos listen_at_{};
  bool has_failed_to_listen_ = false;
  std::string last_trouble_;
};

}  // namespace

void GiveWayToOthers() {
  // A batch process never preempts another on waking up.
  const sched_param none{};
  sched_setscheduler(0, SCHED_BATCH, &none);
  [[maybe_unused]] const int niceness = nice(10);
}

Result<Companion> StartMonitor(const MonitorOptions& options) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return Error{"cannot open a socket: " + ErrnoText(errno),
                 "allow Unix domain sockets in this sandbox"};
  UniqueFd ours(ends[0]), theirs(ends[1]);
  OPLINE_LET(process, Child::Fork([&] {
               // Signals to the group are for the program. This ends when its feed does.
               sigset_t all;
               sigfillset(&all);
               sigprocmask(SIG_BLOCK, &all, nullptr);
               prctl(PR_SET_NAME, "opline-monitor");
               ours = UniqueFd();
               LetGoOfInheritedDescriptors();
               GiveWayToOthers();
               Monitor(options, std::move(theirs)).Run();
             }));
  const bool takes_snapshots = options.snapshots.over_us > 0;
  return Companion{std::move(process), std::move(ours),
                   !options.metrics
                       ? "snapshots of slow runs"
                       : (takes_snapshots ? "metrics or snapshots of slow runs" : "metrics")};
}

}  // namespace opline::live
