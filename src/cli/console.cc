#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/strings.h"
#include "base/text.h"

namespace opline::cli {
namespace {

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void Print(std::string_view label, std::string_view style, std::string_view text) {
  std::string line(label);
  if (DetectScreen(STDERR_FILENO).colour)
    line = "\x1b[" + std::string(style) + "m" + line + "\x1b[0m";
  line += " " + Printable(text) + "\n";
  std::fputs(line.c_str(), stderr);
}

}  // namespace

Screen DetectScreen(int fd) {
  Screen screen;
  if (winsize size{}; ioctl(fd, TIOCGWINSZ, &size) == 0) {
    screen.columns = size.ws_col > 0 ? size.ws_col : 80;
    screen.colour = Variable("NO_COLOR").empty() && Variable("TERM") != "dumb";
  }
  if (const auto columns = ParseNumber<std::size_t>(Variable("COLUMNS")); columns > 0) {
    screen.columns = columns;
  }
  return screen;
}

void Say(std::string_view text) { Print("opline:", "1", text); }

void Warn(std::string_view text) { Print("opline: warning:", "1;33", text); }

int Fail(const Error& error) {
  Print("opline: error:", "1;31", error.what);
  if (!error.hint.empty()) Print("  hint:", "1", error.hint);
  if (error.fault == Fault::kInterrupted) return kInterrupted;
  return error.fault == Fault::kRuntime ? kRuntimeFailed : kBadInput;
}

}  // namespace opline::cli
