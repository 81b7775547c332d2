#include "cli/full_screen.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <csignal>

#include "base/strings.h"

namespace opline::cli {
namespace {

// The other screen, no cursor, and long lines cut rather than wrapped.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeave = "\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr std::string_view kHome = "\x1b[H", kClearLine = "\x1b[2K", kClearBelow = "\x1b[J";

}  // namespace

FullScreen::FullScreen() {
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    before_ = ours_ = modes;
    ours_.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    ours_.c_cc[VMIN] = 1, ours_.c_cc[VTIME] = 0;
  }
  if (std::array<int, 2> ends{}; pipe2(ends.data(), O_CLOEXEC) == 0) {
    const UniqueFd watched(ends[0]);
    lifeline_ = UniqueFd(ends[1]);
    Result<Child> guardian = Child::Fork([&] {
      sigset_t all;
      sigfillset(&all);
      sigprocmask(SIG_BLOCK, &all, nullptr);
      lifeline_ = UniqueFd();
      if (char nothing = 0; read(watched.get(), &nothing, 1) == 0) Restore();
    });
    // Out of our group, which is what a shell kills.
    if (guardian) setpgid(guardian_.emplace(std::move(*guardian)).pid(), 0);
  }
  if (before_) tcsetattr(STDIN_FILENO, TCSANOW, &ours_);
  static_cast<void>(WriteAll(STDOUT_FILENO, kEnter));  // Show fails too.
}

FullScreen::~FullScreen() {
  Restore();
  guardian_.reset();
}

void FullScreen::Restore() const {
  static_cast<void>(WriteAll(STDOUT_FILENO, kLeave));  // The terminal may have gone.
  // After a kill, the shell may have set its own modes already.
  termios now{};
  if (before_ && tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag == ours_.c_lflag &&
      now.c_iflag == ours_.c_iflag)
    tcsetattr(STDIN_FILENO, TCSANOW, &*before_);
}

std::size_t FullScreen::Lines() {
  constexpr std::size_t kUsualLines = 24;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row
                                                                         : kUsualLines;
}

Status FullScreen::Show(std::string_view text) {
  RemoveSuffix(text, "\n");
  std::vector<std::string_view> lines = Split(text, "\n");
  lines.resize(std::min(lines.size(), Lines()));
  const std::string clear(kClearLine);
  return WriteAll(STDOUT_FILENO, std::string(kHome) + clear + Join(lines, "\r\n" + clear) +
                                     std::string(kClearBelow));
}

}  // namespace opline::cli
