#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "profile/details.h"

namespace opline {

// The memory that one run holds besides its weights.
struct Footprint {
  struct Block {
    std::uint64_t bytes = 0;
    std::uint32_t first = 0;  // These two are positions among the steps.
    std::uint32_t last = 0;
    bool is_scratch = false;  // Otherwise it holds what the first step computed.
  };

  // No sum of blocks can overflow then.
  bool IsSound() const {
    constexpr std::uint64_t kMostBytes = 1ULL << 42, kMostBlocks = 1 << 20;
    return !steps.empty() && blocks.size() < kMostBlocks &&
           std::ranges::all_of(blocks, [&](const Block& one) {
             return one.first <= one.last && one.last < steps.size() && one.bytes < kMostBytes;
           });
  }

  Nanos time{};  // A moment of the run.
  bool is_planned = false;
  std::vector<StepId> steps{};
  std::vector<Block> blocks{};
};

}  // namespace opline
