#pragma once

#include <termios.h>

#include <unistd.h>
#include <optional>
#include <string_view>

#include "base/files.h"
#include "collector/child.h"

namespace opline::cli {

// Takes over the terminal of standard output while it lives. Keys come one by one, and unseen.
class FullScreen {
 public:
  FullScreen();
  FullScreen(const FullScreen&) = delete;
  ~FullScreen();

  // Where keys are read, or -1.
  int keys() const { return before_ ? STDIN_FILENO : -1; }
  static std::size_t Lines();
  // What does not fit is left out.
  static Status Show(std::string_view text);

 private:
  void Restore() const;

  std::optional<termios> before_;
  termios ours_{};
  // No handler runs on SIGKILL, so another process stands by to restore the terminal.
  UniqueFd lifeline_;
  std::optional<Child> guardian_;
};

}  // namespace opline::cli
