#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "graph/graph.h"
#include "profile/details.h"
#include "profile/inputs.h"

// What a profile says of a model and of its steps.
namespace opline {

enum class StepKind { kLayer, kInserted, kUnmapped };
enum class Link { kExact, kInferred };

struct Step {
  ModelId model{};
  std::string name;
  std::string type;
  std::string backend;
  bool launch_only = false;
  bool waits = false;
  // A synthetic step, added for a blocking call or for a job outside any step. With a parent, it is
  // part of that step.
  bool stand_in = false;
  std::optional<StepId> parent;      // The step inside which it first ran.
  std::uint32_t order = UINT32_MAX;  // Of first execution.
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
  std::optional<InputsId> shapes_for{};  // What the run that showed those was given.

  StepKind kind = StepKind::kUnmapped;
  Link link = Link::kExact;
  // The main layer comes first. An inserted step holds the layer that it serves, if any.
  std::vector<NodeId> layers;

  std::optional<std::string> module{};  // Its parts joined by "/", where no name tells it.
  bool names_its_row = false;           // Its name says more than its main layer's.
  // In a model of averages, where its one span stands for all of its calls.
  std::optional<std::uint64_t> calls{};
  std::optional<Nanos> median{};
};

struct RemovedLayer {
  NodeId layer;
  std::string reason;
};

using Properties = std::map<std::string, std::string>;

// Empty if it is absent.
inline std::string_view PropertyOf(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::string_view() : found->second;
}

// For a source that has only each step's time over all runs.
struct Averages {
  std::optional<std::uint64_t> runs;  // Without it, the times are those of one.
  // Of the steps' sum in a run.
  std::optional<Nanos> mean;
  std::optional<Nanos> min;
  std::optional<Nanos> max;
  std::optional<Nanos> stddev;
};

// A model file without its weights, as a recording holds it.
struct AttachedGraph {
  bool is_executed = false;  // The runtime's optimized graph, and not the author's.
  std::string format;
  std::string bytes;
};

struct Model {
  std::string name;
  std::string runtime;
  std::string runtime_version;
  Properties properties;
  Graph graph;
  std::vector<AttachedGraph> attached{};  // Until the loader has read them.
  std::optional<Averages> averages;
  // The graph's shapes hold for runs with these inputs. An unknown extent may be any.
  std::optional<std::vector<Input>> shapes_for{};
  std::vector<RemovedLayer> removed;
  std::vector<std::string> warnings;
};

}  // namespace opline
