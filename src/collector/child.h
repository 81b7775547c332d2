#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace opline {

struct ChildOptions {
  std::vector<std::string> command;                // The program is looked for on PATH.
  std::map<std::string, std::string> environment;  // On top of ours.
  std::vector<std::pair<int, int>> descriptors;    // Ours, and the number it gets in the child.
  // It is ours rather than the user's: Ctrl-C does not reach it, and it never outlives us.
  bool helper = false;
  bool keeps_our_signals = false;  // Rather than have them as we inherited them.
  std::string program{};           // If it is not the first word.
};

struct Exit {
  int code = 0;  // As a shell reports it: 128 + N after signal N.
  std::optional<int> signal;

  // "was killed by SIGSEGV", "exited with status 1"
  std::string Text() const;
};

// A process that is killed, if need be, when this goes out of scope.
class Child {
 public:
  // On failure `exec_errno`, if given, tells a program that cannot be run from our own trouble.
  static Result<Child> Start(const ChildOptions& options, int* exec_errno = nullptr);
  // Does the work in a copy of this process, which must have one thread.
  static Result<Child> Fork(const std::function<void()>& work);
  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)), exit_(other.exit_) {}
  ~Child();

  pid_t pid() const { return pid_; }
  std::optional<Exit> Poll() { return Reap(false); }
  Exit Wait() { return Reap(true).value_or(Exit()); }
  Exit Kill();

 private:
  explicit Child(pid_t pid) : pid_(pid) {}
  std::optional<Exit> Reap(bool wait);

  pid_t pid_;
  std::optional<Exit> exit_;
};

// Does the work in a copy of this process, so that no failure of it, not even a kill, is ours.
Result<Exit> RunApart(const std::function<void()>& work);

// What a helper program prints, if it succeeds.
std::optional<std::string> OutputOf(const std::vector<std::string>& command);

}  // namespace opline
