#include "base/column.h"

#include <gtest/gtest.h>

#include "analysis/run_totals.h"

namespace opline {
namespace {

TEST(Column, KeepsItsValuesAcrossBlocksAndInCopies) {
  constexpr std::uint32_t kCount = (1 << 21) + 5000;
  Column<std::uint32_t> column;
  for (std::uint32_t i = 0; i < kCount; ++i) column.push_back(i);
  Column<std::uint32_t> copy = column;
  copy.push_back(7);
  for (std::uint32_t i = 0; i < kCount; i += 1021) ASSERT_EQ(copy[i], i);
  EXPECT_EQ(copy[kCount - 1], kCount - 1);
  EXPECT_EQ(copy[kCount], 7U);
  EXPECT_EQ(column.size(), kCount);
}

TEST(Column, HoldsDurationsOfAnyLength) {
  const std::vector<std::int64_t> counts = {0, UINT32_MAX - 1, UINT32_MAX, 1LL << 32, 1LL << 60, 5};
  DurationColumn column;
  for (const std::int64_t count : counts) column.push_back(Nanos(count));
  for (std::size_t i = 0; i < counts.size(); ++i) EXPECT_EQ(column[i], Nanos(counts[i]));
}

TEST(RunTotals, SumsLongTimesAndRunsThatComeAgain) {
  for (const std::size_t runs : {3, 1000}) {
    RunTotalsTable table({.runs = runs});
    const RunTotalsTable::Column row = table.AddColumn();
    for (const std::uint32_t run : {0, 0, 2, 0}) table.Add(row, run, std::chrono::seconds(3));
    const Stats stats = table.Take(row).Summarize(runs).value();
    EXPECT_EQ(stats.max, 9e9);
    EXPECT_EQ(stats.min, 0);
    EXPECT_EQ(stats.median, runs == 3 ? 3e9 : 0);
    EXPECT_DOUBLE_EQ(stats.mean, 12e9 / static_cast<double>(runs));
  }
}

}  // namespace
}  // namespace opline
