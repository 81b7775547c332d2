#include "runtimes/cuda/hook/graphs.h"

#include <deque>
#include <map>

#include "base/units.h"
#include "kit/hook/lock.h"

namespace opline::cuda {
namespace {

struct Graphs {
  std::map<std::uint64_t, Capture> nodes;  // A node's id has its graph's in the upper half.
  std::deque<std::pair<Nanos, std::uint32_t>> retired;
  std::map<const void*, opline_id> models;
};

}  // namespace

void SetCapture(std::uint64_t node, Capture capture) {
  hook::Shared<Graphs>()->nodes[node] = capture;
}

Capture CaptureOf(std::uint64_t node) {
  const hook::Shared<Graphs> graphs;
  const auto found = graphs->nodes.find(node);
  return found != graphs->nodes.end() ? found->second : Capture();
}

void RetireGraph(std::uint32_t graph) {
  constexpr Nanos kGrace = std::chrono::seconds(10);
  const Nanos now = MonotonicNow();
  const hook::Shared<Graphs> graphs;
  auto& [nodes, retired, models] = *graphs;
  for (retired.emplace_back(now, graph); now - retired.front().first > kGrace;
       retired.pop_front()) {
    const std::uint64_t first = std::uint64_t{retired.front().second} << 32;
    nodes.erase(nodes.lower_bound(first), nodes.upper_bound(first | UINT32_MAX));
  }
}

void SetModelOfExecutable(const void* executable, opline_id model) {
  const hook::Shared<Graphs> graphs;
  if (model != 0) graphs->models[executable] = model;
  if (model == 0) graphs->models.erase(executable);
}

opline_id ModelOfExecutable(const void* executable) {
  const hook::Shared<Graphs> graphs;
  const auto found = graphs->models.find(executable);
  return found != graphs->models.end() ? found->second : 0;
}

}  // namespace opline::cuda
