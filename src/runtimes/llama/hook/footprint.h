#pragma once

#include "runtimes/llama/hook/model.h"

namespace opline::llama {

// Describes the memory that ggml's allocator has planned for a graph that has just been computed.
void DescribeFootprint(const Api& api, const Plan& plan, opline_id model);
// It changes with the shapes of the graph.
std::uint64_t SizeOfPlan(const Plan& plan);

}  // namespace opline::llama
