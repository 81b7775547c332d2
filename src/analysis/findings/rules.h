#pragma once

#include <functional>
#include <map>

#include "analysis/findings/findings.h"

namespace opline::findings {

// Some rows, and their typical time.
struct Suspects {
  std::vector<const Row*> rows;  // The costliest first.
  double ns = 0;
  double share = 0;  // Of the wall time.

  std::vector<NodeId> layers() const;
  // "1.20 ms (14.0%)"
  std::string TimeText() const;
};

class Context : public Evidence {
 public:
  explicit Context(const Evidence& evidence);

  Suspects Where(const std::function<bool(const Row&)>& chosen) const;
  double PerRun(Nanos total) const;
  // On the host in one run, with preemption taken out as far as it is known.
  double HostTime(const Row& row) const;
  double HostTimeOfCall(const Row& row) const;
  // Null unless the row is a layer's.
  const Node* MainLayer(const Row& row) const;
  const Node* Producer(const Node& layer) const;  // Of its first input.
  // The row that the layer leads or, failing that, is a member of.
  const Row* RowOf(NodeId layer) const;
  bool HasStep(const Row& row, const std::function<bool(const Step&)>& chosen) const;

 private:
  std::map<NodeId, const Row*> rows_by_layer_;
};

using Rule = std::optional<Finding>(const Context& context);

// Of the graph, and what the runtime made of it.
Rule InitializersAsInputs, LayoutChurn, BackendFallback, FloatIslands, UnfusedPattern;
// Of how it ran.
Rule UnevenThreads, IdleThreads, LaunchBound, FarBelowPeak, SlowLoad, SlowFirstRun, PageFaults,
    NoisyMachine;
// Of the code under the layers, and of the types that it computes in.
Rule ScalarCode, NarrowVectors, Spinning, FloatMatmuls;
// Of transformers, and of generating tokens.
Rule LogitsForEveryPosition, RepeatedWork, CacheCopy, UnfusedAttention, WeightBoundDecode;
// Of why a device was idle.
Rule DeviceIsStarved, DeviceIsDrained, DeviceCopies;

}  // namespace opline::findings
