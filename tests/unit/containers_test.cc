// The containers that keep a long recording's analysis in flat memory.
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "analysis/distribution.h"
#include "analysis/outline.h"
#include "base/id_map.h"
#include "base/spill_vector.h"
#include "profile/coverage.h"

namespace opline {
namespace {

void ExpectToKeepItsItems() {
  constexpr std::size_t kCount = 1'000'000;
  SpillVector<std::size_t, std::array<std::uint32_t, 3>> items;
  for (std::uint32_t i = 0; i < kCount; ++i) items.Add({i, 0, ~i});
  for (std::size_t i = 0; i < kCount; i += 1009) items[i * 7919 % kCount][1] = 1;
  std::size_t wrong = 0, changed = 0;
  for (std::uint32_t i = 0; i < kCount; ++i) {
    wrong += items[i][0] != i || items[i][2] != ~i ? 1 : 0;
    changed += items[i][1];
  }
  EXPECT_EQ(wrong, 0U);
  EXPECT_EQ(changed, kCount / 1009 + 1);
}

TEST(SpillVector, KeepsItsItemsInAFile) { ExpectToKeepItsItems(); }

TEST(SpillVector, KeepsItsItemsWhereNoFileCanBeMade) {
  const char* usual = std::getenv("TMPDIR");
  const std::string saved = usual != nullptr ? usual : "/tmp";
  setenv("TMPDIR", "/proc", 1);
  ExpectToKeepItsItems();
  setenv("TMPDIR", saved.c_str(), 1);
}

TEST(SpillList, KeepsListsApartThatShareAStore) {
  const auto store = std::make_shared<SpillList<int>::Store>();
  SpillList<int> even(store), odd(store);
  for (int i = 0; i < 4096; ++i) (i % 2 == 0 ? even : odd).push_back(i);
  ASSERT_EQ(odd.size(), 2048U);
  for (int limit = 0; limit <= 4097; ++limit) {
    const std::size_t below = odd.PartitionPoint([&](int value) { return value < limit; });
    ASSERT_EQ(below, static_cast<std::size_t>(limit / 2));
    if (below > 0) {
      ASSERT_EQ(even[below - 1], 2 * static_cast<int>(below - 1));
    }
  }
}

TEST(IdMap, AgreesWithAnOrderedMap) {
  std::mt19937_64 random(1);
  IdMap<std::uint64_t, int> map;
  for (const int count : {5000, 20, 0, 300}) {
    std::map<std::uint64_t, int> expected;
    map.clear();
    for (int i = 0; i < count; ++i) {
      const std::uint64_t id = random() % 3 << 32 | random() % 1000;
      ASSERT_EQ(map.Find(id) != nullptr, expected.contains(id));
      ASSERT_EQ(++map[id], ++expected[id]);
    }
    EXPECT_EQ(std::map(map.begin(), map.end()), expected);
  }
}

TEST(Coverage, IsTheUnionInAnyOrder) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    Coverage coverage;
    std::vector<bool> covered(1100);
    for (int i = 0; i < 80; ++i) {
      const auto begin = static_cast<int>(random() % 1000);
      const int end = begin + static_cast<int>(random() % (i % 9 == 0 ? 90 : 9));
      if (random() % 4 == 0) {
        ASSERT_EQ(coverage.Within(Nanos(begin), Nanos(end)).count(),
                  std::count(covered.begin() + begin, covered.begin() + end, true));
      }
      coverage.Add(Nanos(begin), Nanos(end));
      std::fill(covered.begin() + begin, covered.begin() + end, true);
    }
    EXPECT_EQ(coverage.Total().count(), std::count(covered.begin(), covered.end(), true));
  }
}

TEST(Coverage, StaysExactWhenWhatWasOpenEndsAfterCondensing) {
  for (const Nanos open : {Nanos(0), Nanos(5002), Nanos(5007), Nanos(5010)}) {
    Coverage condensed, whole;
    for (Nanos begin(10); begin < Nanos(10'000); begin += Nanos(10)) {
      for (Coverage* coverage : {&condensed, &whole}) coverage->Add(begin, begin + Nanos(5));
      condensed.Condense(begin + Nanos(5), {&open, 1});
    }
    for (Coverage* coverage : {&condensed, &whole}) coverage->Add(open, Nanos(20'000));
    EXPECT_EQ(condensed.Total(), whole.Total());
  }
}

TEST(DurationHistogram, HasExactMomentsAndPercentilesWithinItsError) {
  for (const std::size_t zeros : {0, 700, 9000}) {
    std::mt19937 random(zeros);
    std::lognormal_distribution<double> spread(10, 3);
    DurationHistogram histogram, second_half;
    std::vector<double> values;
    for (int i = 0; i < 5000; ++i) {
      values.push_back(std::floor(spread(random)));
      (i < 2500 ? histogram : second_half).Add(Nanos(static_cast<std::int64_t>(values.back())));
    }
    histogram.Add(second_half);
    const Stats exact = Summarize(values, zeros).value(), got = histogram.Summarize(zeros).value();
    EXPECT_EQ(std::pair(got.min, got.max), std::pair(exact.min, exact.max));
    EXPECT_NEAR(got.mean / exact.mean, 1, 1e-12);
    EXPECT_NEAR(got.stddev.value() / exact.stddev.value(), 1, 1e-12);
    for (const auto member : {&Stats::median, &Stats::p90, &Stats::p99})
      EXPECT_NEAR(got.*member, exact.*member, kBucketError * exact.*member);
  }
}

TEST(Outline, KeepsEveryPeakAndShowsRunsWithoutAValueAsZero) {
  Outline outline(16);
  for (int run = 1; run <= 9000; ++run) {
    if (run != 7000) outline.Add({Nanos(run), run == 1234 ? 99.0 : 5.0});
  }
  const std::vector<Point> points = outline.PointsWithZeros(20'000);
  EXPECT_LE(points.size(), 34U);
  const auto has = [&](int from, int to, double value) {
    return std::any_of(points.begin(), points.end(), [&](const Point& point) {
      return point.time >= Nanos(from) && point.time <= Nanos(to) && point.value == value;
    });
  };
  EXPECT_TRUE(has(1234, 1234, 99) && has(6000, 7000, 0) && has(20'000, 20'000, 0));
  EXPECT_FALSE(has(1, 6000, 0));
}

}  // namespace
}  // namespace opline
