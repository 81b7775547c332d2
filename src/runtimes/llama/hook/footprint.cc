#include "runtimes/llama/hook/footprint.h"

#include <algorithm>
#include <unordered_map>

#include "base/units.h"

namespace opline::llama {
namespace {

const Tensor* OwnerOf(const Tensor* tensor) {
  return tensor->view_of != nullptr ? tensor->view_of : tensor;
}

// Weights and caches have buffers of their own.
bool IsInComputeBuffer(const Api& api, const Tensor* tensor) {
  constexpr int kComputeUsage = 2;
  return tensor->buffer != nullptr && api.backend_buffer_get_usage(tensor->buffer) == kComputeUsage;
}

std::uint64_t BytesOf(const Api& api, const Tensor* tensor) {
  const auto [columns, rows, planes, batch] = tensor->extents;
  return api.row_size(tensor->type, columns) * rows * planes * batch;
}

}  // namespace

std::uint64_t SizeOfPlan(const Plan& plan) {
  constexpr std::size_t kNodesLookedAt = 32;  // A block, more or less.
  std::uint64_t elements = plan.nodes.size();
  for (std::size_t i = 0; i < std::min(plan.nodes.size(), kNodesLookedAt); ++i) {
    const Tensor* tensor = plan.nodes[i].tensor;
    if (tensor->view_of == nullptr)
      elements += tensor->extents[0] * tensor->extents[1] * tensor->extents[2];
  }
  return elements;
}

void DescribeFootprint(const Api& api, const Plan& plan, opline_id model) {
  constexpr std::int32_t kIsOutput = 2;
  if (api.backend_buffer_get_usage == nullptr) return;
  std::vector<opline_id> steps;
  std::unordered_map<const Tensor*, opline_block> by_tensor;
  for (const Plan::Node& node : plan.nodes) {
    if (node.step != 0 && !node.is_fused) steps.push_back(node.step);
    if (steps.empty()) continue;
    const auto now = static_cast<std::uint32_t>(steps.size() - 1);
    const auto use = [&](const Tensor* tensor, std::uint32_t first) {
      if (!IsInComputeBuffer(api, tensor)) return;
      by_tensor.try_emplace(tensor, opline_block{BytesOf(api, tensor), first}).first->second.last =
          now;
    };
    // What no node has made is an input.
    for (const Tensor* source : node.tensor->sources) {
      if (source != nullptr) use(OwnerOf(source), 0);
    }
    use(OwnerOf(node.tensor), now);
    // A node that works in place takes over its source's memory.
    for (const Tensor* source : node.tensor->sources) {
      if (source == nullptr || node.tensor->view_of != nullptr || source->data != node.tensor->data)
        continue;
      const auto found = by_tensor.find(OwnerOf(source));
      if (found == by_tensor.end() || found->second.last != now) continue;
      found->second.first == now ? void(by_tensor.erase(found)) : void(--found->second.last);
    }
  }
  std::vector<opline_block> blocks;
  for (auto [tensor, block] : by_tensor) {
    if ((tensor->flags & kIsOutput) != 0) block.last = static_cast<std::uint32_t>(steps.size() - 1);
    blocks.push_back(block);
  }
  const opline_footprint footprint{sizeof(footprint),
                                   MonotonicNow().count(),
                                   steps.data(),
                                   steps.size(),
                                   blocks.data(),
                                   blocks.size(),
                                   1};
  if (!blocks.empty()) opline_describe_footprint(model, &footprint);
}

}  // namespace opline::llama
