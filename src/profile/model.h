#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "graph/graph.h"
#include "profile/details.h"
#include "profile/footprint.h"
#include "profile/inputs.h"
#include "profile/loading.h"

// What a profile says of a model and of its steps.
namespace opline {

enum class StepKind { kLayer, kInserted, kUnmapped };
enum class Link { kExact, kInferred };

// A recording stores these numbers, which are those of the SDK.
enum class BackendClass : std::uint8_t {
  kUnknown = 0,
  kReference = 1,  // Plain code on the CPU, which a runtime falls back on.
  kCpu = 2,
  kDevice = 3,
};

inline BackendClass BackendClassNumbered(std::uint32_t number) {
  const bool is_known = number <= static_cast<std::uint32_t>(BackendClass::kDevice);
  return is_known ? static_cast<BackendClass>(number) : BackendClass::kUnknown;
}

struct Backend {
  bool is_on_cpu() const { return kind == BackendClass::kCpu || kind == BackendClass::kReference; }

  BackendClass kind = BackendClass::kUnknown;
  Nanos timer_resolution{};  // Each step's time is rounded to this.
  bool dequantizes_weights = false;
};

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

  // Of one execution, where the step's own shapes decide that and not its layers'.
  std::optional<Work> work{};
  bool multiplies_integers = false;
  // Where the runtime says: the code that it chose, and the data type that that computes in.
  std::string kernel{};
  std::string precision{};
  std::optional<std::string> module{};  // Its parts joined by "/", where no name tells it.
  bool names_its_row = false;           // Its name says more than its main layer's.
  // Its module, with a star for the number of each repeated block, and those numbers.
  std::string pattern{};
  std::string block{};
  // In a model of averages, where its one execution stands for all of its calls.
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
  // Of the steps' sum in a run, or with `has_latency` of the whole run.
  std::optional<Nanos> mean;
  std::optional<Nanos> min;
  std::optional<Nanos> max;
  std::optional<Nanos> stddev;
  bool has_latency = false;
  NameId phase = kNoName;  // A source with several has a model for each.
};

// A model file without its weights, as a recording holds it.
struct AttachedGraph {
  bool is_executed = false;  // The runtime's optimized graph, and not the author's.
  std::string format;
  std::string bytes;
};

struct Model {
  Backend BackendOf(const Step& step) const {
    const auto found = backends.find(step.backend);
    return found == backends.end() ? Backend() : found->second;
  }

  std::string name;
  std::string runtime;
  std::string runtime_version;
  Properties properties;
  Graph graph;
  std::vector<AttachedGraph> attached{};                   // Until the loader has read them.
  std::map<std::string, Backend, std::less<>> backends{};  // Those that are declared, by name.
  bool shapes_by_step = false;           // A layer runs with many shapes, and has a step for each.
  bool has_weight_formats = false;       // Its file may store each layer's weights in another way.
  bool inputs_override_weights = false;  // So that the runtime cannot take them for constants.
  bool repeats_blocks = false;           // Most of its steps are in blocks that are alike.
  // For shapes that change from run to run; either may be null. The first works out a step's cost
  // from its own tensors, and the second a graph's other shapes and costs from some of its shapes.
  Work (*work_of_step)(const Graph& graph, const Step& step) = nullptr;
  void (*complete_shapes)(Graph& graph) = nullptr;
  std::optional<Averages> averages;
  // The graph's shapes hold for runs with these inputs. An unknown extent may be any.
  std::optional<std::vector<Input>> shapes_for{};
  std::optional<Loading> loading{};
  std::vector<Footprint> footprints{};
  // By a finding's id: its remedy in the terms of this model's runtime.
  std::map<std::string_view, std::string_view> remedies{};
  bool can_be_tuned = false;  // `opline tune` takes the models of its runtime.
  std::vector<RemovedLayer> removed;
  std::vector<std::string> warnings;
};

}  // namespace opline
