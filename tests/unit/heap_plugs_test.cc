#include "hooks/onnxruntime/heap_plugs.h"

#include <gtest/gtest.h>
#include <malloc.h>

#include <memory>
#include <vector>

namespace opline::ort {
namespace {

constexpr std::size_t kHoles = 2000;
constexpr std::size_t kHoleBytes = 256;

class Holes : public testing::Test {
 protected:
  void SetUp() override {
    earlier_holes_.Fill(SIZE_MAX);
    blocks_.resize(2 * kHoles);
    for (auto& block : blocks_) block = std::make_unique<char[]>(kHoleBytes - sizeof(void*));
    for (std::size_t i = 0; i < blocks_.size(); i += 2) blocks_[i].reset();
    if (mallinfo2().uordblks < kHoles * kHoleBytes) GTEST_SKIP() << "malloc is not glibc's";
  }
  static std::size_t Count() { return mallinfo2().ordblks; }

 private:
  HeapPlugs earlier_holes_;
  std::vector<std::unique_ptr<char[]>> blocks_;
};

TEST_F(Holes, AreFilledWithoutTakingOpenSpace) {
  ASSERT_GT(Count(), kHoles * 9 / 10);
  HeapPlugs plugs;
  EXPECT_LT(plugs.Fill(SIZE_MAX), kHoles * kHoleBytes * 11 / 10);
  EXPECT_LT(Count(), kHoles / 10);
  EXPECT_LT(plugs.Fill(SIZE_MAX), 8192U);
}

TEST_F(Holes, OfTheProgramAreMostlyLeftToIt) {
  HeapPlugs plugs;
  EXPECT_EQ(plugs.Fill(10), 10U * 1024);
  EXPECT_GT(Count(), kHoles * 9 / 10);
}

TEST_F(Holes, AreGivenBack) {
  const std::size_t in_use = mallinfo2().uordblks;
  HeapPlugs().Fill(SIZE_MAX);
  EXPECT_LT(mallinfo2().uordblks, in_use + 4096);
}

}  // namespace
}  // namespace opline::ort
