#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include <cmath>

#include "recorder/stock_instruments.h"

namespace opline::recorder {
namespace {

TEST(Instruments, AMultiplexedCountIsScaledToTheWholeTime) {
  EXPECT_EQ(ScaleCount(300, 1000, 1000), 300);
  EXPECT_EQ(ScaleCount(300, 1000, 250), 1200);
  EXPECT_TRUE(std::isnan(ScaleCount(0, 1000, 0)));
}

// A software event takes the same path as a hardware one, and virtual machines have it.
TEST(Instruments, PerfEventsCountWhatHappensBetweenStartAndStop) {
  const Instrument faults = PerfInstrument(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
  if (!faults.unavailable.empty()) GTEST_SKIP() << faults.unavailable;
  constexpr std::size_t kPages = 200;
  const std::size_t size = kPages * getpagesize();
  for (const std::uint32_t around : {OPLINE_AROUND_RECORDING, OPLINE_AROUND_STEP}) {
    const Mapping fresh(mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
    madvise(fresh.data(), size, MADV_NOHUGEPAGE);
    std::array<std::uint64_t, 4> state{};
    faults.calls.start(faults.calls.user, around, state.data());
    for (std::size_t at = 0; at < size; at += getpagesize())
      static_cast<char*>(fresh.data())[at] = 1;
    const double count = faults.calls.stop(faults.calls.user, around, state.data());
    EXPECT_GE(count, kPages);
    EXPECT_LT(count, 1.5 * kPages);
  }
  CloseThreadCounters();
}

TEST(Instruments, KeepTheOrderAndLevelGiven) {
  const Instruments chosen = *ChooseInstruments("wall:run,rss,wall");
  ASSERT_EQ(chosen.size(), 2U);
  EXPECT_EQ(chosen[0].name + chosen[1].name, "wallrss");
  EXPECT_EQ(chosen[0].calls.around, OPLINE_AROUND_RUN);
  EXPECT_FALSE(ChooseInstruments("wall:sometimes"));
}

}  // namespace
}  // namespace opline::recorder
