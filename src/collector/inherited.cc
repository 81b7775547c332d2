#include "collector/inherited.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/files.h"
#include "base/strings.h"

namespace opline {
namespace {

bool g_ignored_children = false;
std::optional<sigset_t> g_inherited_mask;

}  // namespace

void PrepareOwnProcess() {
  // Each fails as a closed one does, and is closed again by exec.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0)
      open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
  }
  sigprocmask(SIG_SETMASK, nullptr, &g_inherited_mask.emplace());
  g_ignored_children = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  // Unlike ignoring, a handler does not outlast exec.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
}

void RestoreInheritedSignals() {
  if (g_ignored_children) std::signal(SIGCHLD, SIG_IGN);
  if (g_inherited_mask) sigprocmask(SIG_SETMASK, &*g_inherited_mask, nullptr);
}

// All of our own are closed by exec, so any other was inherited.
void LetGoOfInheritedDescriptors() {
  std::vector<int> all;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored))
    all.push_back(ParseNumber<int>(entry.path().filename().string()).value_or(-1));
  for (const int fd : all) {
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0) close(fd);
  }
  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO}) dup2(nothing.get(), fd);
}

}  // namespace opline
