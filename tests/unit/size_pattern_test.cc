#include "kit/hook/size_pattern.h"

#include <gtest/gtest.h>
#include <opline/opline.h>

#include <random>

#include "profile/run_shapes.h"

namespace opline::hook {
namespace {

// Every extent is a constant, or follows from one of a few lengths.
TEST(SizePattern, GivesBackEveryExtentOrLeavesItUnknown) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::int64_t> lengths(1 + random() % (2 * OPLINE_MAX_SIZES)), extents(300), sizes;
    std::vector<std::size_t> follows(extents.size());
    for (std::size_t& length : follows) length = random() % (2 * lengths.size());
    const auto draw = [&] {
      for (std::int64_t& length : lengths) length = static_cast<std::int64_t>(random() % 4);
      for (std::size_t i = 0; i < extents.size(); ++i)
        extents[i] = follows[i] < lengths.size() ? lengths[follows[i]] : 2;
    };
    draw();
    SizePattern pattern(extents);
    for (int run = 0; run < 20; ++run) {
      draw();
      if (!pattern.Fit(extents, sizes)) pattern.Widen(extents);
      ASSERT_TRUE(pattern.Fit(extents, sizes));
      ASSERT_LE(sizes.size(), std::min<std::size_t>(lengths.size(), OPLINE_MAX_SIZES));
      for (std::size_t i = 0; i < extents.size(); ++i) {
        const std::int64_t extent = WithSizes(pattern.extents()[i], sizes);
        ASSERT_TRUE(extent == extents[i] || (extent < 0 && lengths.size() > OPLINE_MAX_SIZES));
      }
    }
  }
}

}  // namespace
}  // namespace opline::hook
