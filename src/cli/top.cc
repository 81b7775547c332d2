#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "base/job_control.h"
#include "base/processor_time.h"
#include "base/strings.h"
#include "cli/console.h"
#include "cli/full_screen.h"
#include "cli/top_view.h"
#include "cli/verbs.h"
#include "live/live_runs.h"
#include "live/monitor.h"

namespace opline::cli {
namespace {

using FeedState = live::Follower::State;

// The runs of the last seconds.
class RecentRuns {
 public:
  RecentRuns(live::LiveRuns& live, Nanos window, Nanos interval)
      : live_(live), window_(window), interval_(interval) {}

  Status Renew() {
    for (const replay::EndedRun& run : live_.TakeDue()) runs_.push_back(run);
    const Nanos until = live_.taken_until();
    // Before this, runs may have gone unseen, and would be missing from the rate.
    const Nanos from = first_seen_ = std::max(until - AffordableWindow(), first_seen_);
    period_ = std::max(until - from, Nanos(0));
    std::erase_if(runs_, [&](const replay::EndedRun& run) { return run.end <= from; });
    Nanos earliest = from;
    for (const replay::EndedRun& run : runs_) earliest = std::min(earliest, run.begin);
    live_.recording().KeepFrom(std::min(earliest, until), std::chrono::milliseconds(100));
    profile_ = nullptr;
    if (runs_.empty() || period_ == Nanos(0)) return {};
    OPLINE_LET(excerpt, live_.Read(runs_));
    profile_ = excerpt.profile;
    return {};
  }

  const Profile* profile() const { return profile_; }
  Nanos period() const { return period_; }

 private:
  // All of the window is read for each table. Where a program makes millions of steps a second, a
  // shorter window is better than a late table.
  Nanos AffordableWindow() const {
    constexpr double kBytesInASecond = 12e6;
    const format::History& history = live_.recording().history();
    const double held =
        std::chrono::duration<double>(history.flushed_at() - history.kept_from()).count();
    const double intervals =
        kBytesInASecond * held / static_cast<double>(history.event_bytes() + 1);
    const double window = std::max(intervals, 0.25) * static_cast<double>(interval_.count());
    return window < static_cast<double>(window_.count()) ? Nanos(std::llround(window)) : window_;
  }

  live::LiveRuns& live_;
  Nanos window_;
  Nanos interval_;
  Nanos first_seen_ = live_.recording().history().kept_from();
  std::vector<replay::EndedRun> runs_;
  Nanos period_{};
  const Profile* profile_ = nullptr;
};

class TopSession {
 public:
  TopSession(const TopArguments& arguments, live::LiveRuns& live)
      : interval_(std::chrono::milliseconds(arguments.interval_ms)),
        live_(live),
        recent_(live, std::chrono::milliseconds(arguments.window_ms), interval_),
        view_(arguments.view) {}

  // Returns the signal that ended it, or 0.
  Result<int> Run() {
    const char* terminal = std::getenv("TERM");
    if (isatty(STDOUT_FILENO) == 1 && terminal != nullptr && !IsOneOf(terminal, {"", "dumb"}))
      TakeOverTerminal();
    for (Nanos due{};;) {
      OPLINE_TRY(live_.Receive());
      const bool has_ended = live_.follower().state() != FeedState::kRunning;
      if (MonotonicNow() >= due || has_ended) {
        const Nanos before = OwnProcessorTime();
        OPLINE_TRY(recent_.Renew());
        if (has_ended) screen_.reset();
        OPLINE_TRY(Draw());
        // It shares the machine with the program, so it takes a fifth of a processor at most.
        due = std::max(
            due + interval_,
            MonotonicNow() + std::max<Nanos>(4 * (OwnProcessorTime() - before), interval_ / 2));
      }
      if (has_ended) return 0;
      OPLINE_LET(ending, Wait(due));
      if (ending) return *ending;
    }
  }

 private:
  void TakeOverTerminal() {
    sigset_t wanted;
    sigemptyset(&wanted);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH})
      sigaddset(&wanted, signal);
    sigprocmask(SIG_BLOCK, &wanted, nullptr);
    signals_ = UniqueFd(signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK));
    screen_.emplace();
  }

  Status Draw() {
    const Screen screen = DetectScreen(STDOUT_FILENO);
    // In a pipe, a first table of no time at all would say nothing.
    if (!screen_ && recent_.period() == Nanos(0)) return {};
    OPLINE_LET(text, screen_ ? view_.OnScreen(recent_.profile(), recent_.period(), screen,
                                              FullScreen::Lines())
                             : view_.AsText(recent_.profile(), recent_.period(), screen));
    const Status written = screen_ ? FullScreen::Show(text) : WriteAll(STDOUT_FILENO, text);
    if (written) return {};
    return Error{"cannot write the table: " + written.error().what, "check where it is sent"};
  }

  // Until the time, or until something comes. Returns as Run does, if it is to end.
  Result<std::optional<int>> Wait(Nanos until) {
    std::array<pollfd, 3> watched = {{{live_.follower().fd(), POLLIN, 0},
                                      {signals_.get(), POLLIN, 0},
                                      {screen_ ? screen_->keys() : -1, POLLIN, 0}}};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - MonotonicNow());
    poll(watched.data(), watched.size(),
         static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 1000)));
    bool has_changed = false;
    if (signalfd_siginfo info{};
        watched[1].revents != 0 && read(signals_.get(), &info, sizeof(info)) > 0) {
      const auto signal = static_cast<int>(info.ssi_signo);
      if (signal != SIGTSTP && signal != SIGWINCH) return std::optional(signal);
      if (signal == SIGTSTP) Suspend();
      has_changed = true;
    } else if (watched[2].revents != 0) {
      std::array<char, 64> keys{};
      if (read(STDIN_FILENO, keys.data(), keys.size() - 1) <= 0) return std::optional(0);
      // An arrow key is an escape and letters.
      for (const char key :
           std::string_view(keys.data()).substr(0, std::string_view(keys.data()).find('\x1b'))) {
        if (key == 'q') return std::optional(0);
        has_changed = view_.Press(key) || has_changed;
      }
    }
    if (has_changed) OPLINE_TRY(Draw());
    return std::optional<int>();
  }

  void Suspend() {
    screen_.reset();
    StopUntilContinued();
    screen_.emplace();
  }

  Nanos interval_;
  live::LiveRuns& live_;
  RecentRuns recent_;
  TopView view_;
  UniqueFd signals_;
  std::optional<FullScreen> screen_;
};

Result<int> FollowRecording(const TopArguments& arguments) {
  OPLINE_TRY(CheckOptions(arguments.view.report));
  OPLINE_LET(follower, live::Follower::Connect(arguments.file));
  live::GiveWayToOthers();
  ModelFiles files = arguments.model_files;
  files.selected = arguments.view.report.selection.model;
  live::LiveRuns runs(std::move(follower), LinkerOfLiveRuns(files));
  OPLINE_TRY(runs.CatchUp());
  OPLINE_LET(signal, TopSession(arguments, runs).Run());
  if (runs.follower().state() == FeedState::kLost)
    return Error{"'opline record' has gone, or this was stopped for too long",
                 "start 'opline top' again"};
  if (runs.follower().state() == FeedState::kEnded)
    Say("the program has ended; for its report: opline report " + ShellWord(arguments.file));
  return signal;
}

}  // namespace

int Top(const TopArguments& arguments) {
  const Result<int> signal = FollowRecording(arguments);
  if (!signal) return Fail(signal.error());
  return *signal == 0 || *signal == SIGINT ? kSuccess : 128 + *signal;
}

}  // namespace opline::cli
