#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kit/hook/redirect.h"
#include "runtimes/llama/abi/llama.h"
#include "runtimes/llama/hook/abi.h"

namespace opline::llama {

// What a run is told by, from either of llama.cpp's kinds of batch.
struct BatchSummary {
  std::int32_t count = 0;
  bool has_one_for_each_sequence = false;
  std::int32_t first_sequence = 0;
  // Empty if the batch leaves positions to the cache.
  std::optional<std::int32_t> first_position{};
  std::optional<std::int32_t> furthest_position{};
  std::vector<std::int32_t> pair_of_tokens{};  // All of them, if there are at most two.
};

BatchSummary Summarize(const Batch& batch);
// A llama_batch_ext is opaque, so it is known by the calls that filled it.
BatchSummary SummarizeOpaque(Handle batch);
void WatchOpaqueBatches(hook::Redirects& redirects);

}  // namespace opline::llama
