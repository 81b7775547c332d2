#include "collector/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/byte_stream.h"
#include "base/files.h"
#include "collector/inherited.h"

namespace opline {
namespace {

struct Pipe {
  UniqueFd read;
  UniqueFd write;
};

Result<Pipe> OpenPipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Error{"cannot open a pipe: " + ErrnoText(errno)};
  return Pipe{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

// We have one thread, so the child may allocate.
[[noreturn]] void BecomeChild(const ChildOptions& options, int failure_fd) {
  for (const auto& [name, value] : options.environment) setenv(name.c_str(), value.c_str(), 1);
  for (const auto& [ours, theirs] : options.descriptors) {
    ours == theirs ? fcntl(ours, F_SETFD, 0) : dup2(ours, theirs);
  }
  if (!options.keeps_our_signals) RestoreInheritedSignals();
  if (options.helper) {
    // In our group, a helper that we have stopped would get everyone hung up on once the shell
    // exits. Outside it, it must still be able to write to the terminal.
    setpgid(0, 0);
    std::signal(SIGTTOU, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  }
  std::vector<char*> arguments;
  for (const std::string& word : options.command)
    arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(options.program.empty() ? arguments[0] : options.program.c_str(), arguments.data());
  const int failure = errno;
  _exit(write(failure_fd, &failure, sizeof(failure)) < 0 ? 126 : 127);
}

// Null for an unusual one. Linux numbers these alike on x86-64 and aarch64.
const char* NameOfSignal(int signal) {
  constexpr std::array kNames = {
      "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
      "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
      "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  static_assert(SIGUSR1 == 10 && SIGSYS == kNames.size());
  return signal >= 1 && signal <= SIGSYS ? kNames[static_cast<std::size_t>(signal - 1)] : nullptr;
}

}  // namespace

std::string Exit::Text() const {
  if (!signal) return fmt::format("exited with status {}", code);
  const char* name = NameOfSignal(*signal);
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", *signal);
}

Result<Child> Child::Start(const ChildOptions& options, int* exec_errno) {
  OPLINE_LET(failure_pipe, OpenPipe());
  const pid_t pid = fork();
  if (pid < 0) return Error{"cannot start a process: " + ErrnoText(errno)};
  if (pid == 0) BecomeChild(options, failure_pipe.write.get());
  Child child(pid);
  failure_pipe.write = UniqueFd();
  int failure = 0;
  if (TEMP_FAILURE_RETRY(read(failure_pipe.read.get(), &failure, sizeof(failure))) <= 0)
    return child;
  if (exec_errno != nullptr) *exec_errno = failure;
  return Error{fmt::format("cannot run '{}': {}", options.command.front(), ErrnoText(failure)),
               failure == ENOENT ? "check its name and PATH" : "check that it is executable"};
}

Child::~Child() {
  if (pid_ != 0) Kill();
}

Exit Child::Kill() {
  if (!exit_) kill(pid_, SIGKILL);
  return Wait();
}

std::optional<Exit> Child::Reap(bool wait) {
  int status = 0;
  if (exit_ || TEMP_FAILURE_RETRY(waitpid(pid_, &status, wait ? 0 : WNOHANG)) == 0) return exit_;
  exit_ = WIFSIGNALED(status) ? Exit{128 + WTERMSIG(status), WTERMSIG(status)}
                              : Exit{WEXITSTATUS(status)};
  return exit_;
}

Result<Child> Child::Fork(const std::function<void()>& work) {
  const pid_t pid = fork();
  if (pid < 0) return Error{"cannot start a process: " + ErrnoText(errno)};
  if (pid > 0) return Child(pid);
  [&]() noexcept { work(); }();
  _exit(0);
}

Result<Exit> RunApart(const std::function<void()>& work) {
  OPLINE_LET(child, Child::Fork([&] {
               prctl(PR_SET_PDEATHSIG, SIGKILL);
               work();
             }));
  return child.Wait();
}

std::optional<std::string> OutputOf(const std::vector<std::string>& command) {
  constexpr std::size_t kMostBytes = 1 << 16;
  Result<Pipe> output = OpenPipe();
  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!output) return std::nullopt;
  Result<Child> child = Child::Start({.command = command,
                                      .descriptors = {{output->write.get(), STDOUT_FILENO},
                                                      {nothing.get(), STDIN_FILENO},
                                                      {nothing.get(), STDERR_FILENO}}});
  output->write = UniqueFd();
  std::string text(ByteStream::FromFd(std::move(output->read)).Peek(kMostBytes));
  return child && child->Wait().code == 0 ? std::optional(text) : std::nullopt;
}

}  // namespace opline
