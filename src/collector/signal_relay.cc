#include "collector/signal_relay.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/job_control.h"
#include "collector/installation.h"

namespace opline {

SignalRelay::SignalRelay() {
  sigfillset(&relayed_);
  // These are about our own children, and our own use of the terminal.
  for (const int signal : {SIGCHLD, SIGTTIN, SIGTTOU}) sigdelset(&relayed_, signal);
  sigprocmask(SIG_BLOCK, &relayed_, &previous_);
}

SignalRelay::~SignalRelay() {
  TakePending();  // They were meant for a program that has ended.
  sigprocmask(SIG_SETMASK, &previous_, nullptr);
}

// The witness has the program's words among its own, so that `pkill -f` finds both or neither.
void SignalRelay::RelayTo(pid_t program, const std::vector<std::string>& command) {
  program_ = program;
  const Result<std::string> path = FindHelper(witness::kProgram);
  std::array<int, 2> ends{};
  if (!path || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  line_ = UniqueFd(ends[0]);
  const UniqueFd theirs(ends[1]);
  ChildOptions options{.command = {witness::kProgram},
                       .descriptors = {{theirs.get(), STDIN_FILENO}, {theirs.get(), STDERR_FILENO}},
                       .keeps_our_signals = true,
                       .program = *path};
  options.command.insert(options.command.end(), command.begin(), command.end());
  if (Result<Child> child = Child::Start(options)) witness_.emplace(std::move(*child));
}

void SignalRelay::TakePending() {
  const timespec at_once{};
  for (siginfo_t info{}; sigtimedwait(&relayed_, &info, &at_once) > 0;) {
    if (info.si_signo == SIGINT && info.si_code == SI_KERNEL) saw_ctrl_c_ = true;
    if (info.si_signo == SIGTSTP || info.si_signo == SIGCONT) {
      was_asked_to_stop_ = info.si_signo == SIGTSTP;
      // Each cancels the other, as it does in the kernel, and so in the witness.
      const int other = was_asked_to_stop_ ? SIGCONT : SIGTSTP;
      std::erase_if(held_, [&](const Held& held) { return held.info.si_signo == other; });
    }
    // A failed write of ours raises SIGPIPE or SIGXFSZ. What the program sends its parent must not
    // come back to it.
    const bool has_sender = info.si_code <= 0;
    if (!has_sender || (info.si_pid != getpid() && info.si_pid != program_))
      held_.push_back({info, MonotonicNow()});
  }
}

std::optional<std::vector<witness::Sighting>> SignalRelay::AskWitness() {
  constexpr int kPatienceMs = 2000;
  std::vector<witness::Sighting> seen(witness::kMostSightings);
  pollfd answer{line_.get(), POLLIN, 0};
  // A SIGSTOP to the group has stopped it too, and we alone may have been continued.
  if (siginfo_t info{}; witness_ &&
                        waitid(P_PID, witness_->pid(), &info, WSTOPPED | WNOHANG) == 0 &&
                        info.si_pid != 0)
    kill(witness_->pid(), SIGCONT);
  if (witness_ && send(line_.get(), "?", 1, MSG_NOSIGNAL) == 1 &&
      TEMP_FAILURE_RETRY(poll(&answer, 1, kPatienceMs)) == 1 &&
      recv(line_.get(), seen.data(), seen.size() * sizeof(seen[0]), 0) > 0) {
    seen.erase(std::find(seen.begin(), seen.end(), witness::Sighting{}), seen.end());
    return seen;
  }
  witness_.reset();
  return std::nullopt;
}

void SignalRelay::Relay() {
  // A service manager signals one process after another, the first of them us.
  constexpr std::chrono::milliseconds kTimeToReachAll(20);
  TakePending();
  const Nanos due = MonotonicNow() - kTimeToReachAll;
  if (held_.empty() || held_.front().since > due) return;
  const std::optional<std::vector<witness::Sighting>> seen = AskWitness();
  TakePending();
  const bool shares_our_group = getpgid(program_) == getpgrp();
  for (const Held& held : std::exchange(held_, {})) {
    const witness::Sighting sighting{held.info.si_signo, held.info.si_pid};
    // Without a witness, only the terminal's signals are known to go to a group.
    const bool went_to_all = seen ? std::count(seen->begin(), seen->end(), sighting) > 0
                                  : held.info.si_code == SI_KERNEL;
    if (went_to_all || held.since <= due) {
      Deliver(held, went_to_all && shares_our_group);
    } else {
      held_.push_back(held);
    }
  }
}

void SignalRelay::Deliver(const Held& held, bool has_reached_program) const {
  const siginfo_t& info = held.info;
  if (!has_reached_program) {
    info.si_code == SI_QUEUE ? sigqueue(program_, info.si_signo, info.si_value)
                             : kill(program_, info.si_signo);
  }
}

bool SignalRelay::SawCtrlC() {
  TakePending();
  return saw_ctrl_c_;
}

void SignalRelay::FollowIntoStop() {
  siginfo_t info{};
  if (!was_asked_to_stop_ || !held_.empty() ||
      waitid(P_PID, program_, &info, WSTOPPED | WNOHANG) != 0 || info.si_pid == 0)
    return;
  was_asked_to_stop_ = false;
  StopUntilContinued();
}

}  // namespace opline
