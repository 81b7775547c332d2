#include "cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "cli/console.h"

namespace opline::cli {
namespace {

using namespace std::chrono_literals;

// Drawing wakes the terminal, which competes with the model for a core.
constexpr Nanos kPeriod = 250ms;
constexpr Nanos kDelay = 700ms;
constexpr int kWidth = 24;

}  // namespace

ProgressBar::ProgressBar() : next_draw_(MonotonicNow() + kDelay) {
  const char* terminal = std::getenv("TERM");
  enabled_ =
      isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void ProgressBar::Update(const RunProgress& progress) {
  if (!enabled_ || MonotonicNow() < next_draw_) return;
  next_draw_ = MonotonicNow() + kPeriod;
  std::string line;
  if (progress.fraction) {
    for (int i = 0; i < kWidth; ++i)
      line += i < static_cast<int>(*progress.fraction * kWidth) ? "█" : "░";
    line += fmt::format(" {:3.0f}%  ", 100 * *progress.fraction);
  }
  line = ShortenMiddle(line + progress.stage, DetectScreen(STDERR_FILENO).columns.value_or(80) - 1);
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
  drawn_ = true;
}

void ProgressBar::Erase() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace opline::cli
