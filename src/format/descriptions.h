#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/tensor_type.h"

// Everything in a recording that is not an event. Field numbers are part of the file format.
// Ids are those that the SDK handed out, and mean something only within their source.
namespace opline::format {

struct KeyValue {
  std::string key;
  std::string value;
  static void Fields(auto& self, auto field) { field(1, self.key), field(2, self.value); }
};

struct TensorInfo {
  std::string name;
  TensorType type;
  static void Fields(auto& self, auto field) { field(1, self.name), field(2, self.type); }
};

struct ModelInfo {
  std::uint32_t id = 0;
  std::string name;
  std::string runtime;
  std::string runtime_version;
  static void Fields(auto& self, auto field) {
    field(1, self.id), field(2, self.name), field(3, self.runtime), field(4, self.runtime_version);
  }
};

struct LayerInfo {
  std::uint32_t id = 0;
  std::uint32_t model = 0;
  std::uint32_t subgraph = 0;
  std::uint32_t index = 0;
  std::string name;
  std::string type;
  std::vector<KeyValue> attributes;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::uint32_t kind = 0;  // As the SDK numbers them.
  std::string module{};
  std::string module_class{};
  std::string source{};
  std::uint64_t weight_inputs = 0;  // A bit for each.
  static void Fields(auto& self, auto field) {
    field(1, self.id), field(2, self.model), field(3, self.subgraph), field(4, self.index);
    field(5, self.name), field(6, self.type), field(7, self.attributes);
    field(8, self.inputs), field(9, self.outputs), field(10, self.kind), field(11, self.module);
    field(12, self.module_class), field(13, self.source), field(14, self.weight_inputs);
  }
};

inline constexpr std::uint32_t kStepInserted = 1;
inline constexpr std::uint32_t kStepLaunchOnly = 2;
inline constexpr std::uint32_t kStepWaits = 4;

// The bits of doubles. What is negative is unknown.
struct CostInfo {
  std::uint64_t flops = 0;
  std::uint64_t bytes = 0;
  std::uint64_t weight_bytes = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.flops), field(2, self.bytes), field(3, self.weight_bytes);
  }
};

// A later description with the same id replaces an earlier one.
struct StepInfo {
  std::uint32_t id = 0;
  std::uint32_t model = 0;
  std::string name;
  std::string type;
  std::string backend;
  std::uint32_t flags = 0;
  std::vector<std::uint32_t> layers;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::uint32_t shapes_for = 0;  // The InputsInfo of the run that showed those shapes.
  std::optional<CostInfo> cost{};
  static void Fields(auto& self, auto field) {
    field(1, self.id), field(2, self.model), field(3, self.name), field(4, self.type);
    field(5, self.backend), field(6, self.flags), field(7, self.layers);
    field(8, self.inputs), field(9, self.outputs), field(10, self.shapes_for), field(11, self.cost);
  }
};

struct BackendInfo {
  std::uint32_t model = 0;
  std::string name;
  std::uint32_t kind = 0;  // As the SDK numbers them.
  std::int64_t timer_resolution_ns = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.model), field(2, self.name), field(3, self.kind);
    field(4, self.timer_resolution_ns);
  }
};

// The source itself.
struct ProcessInfo {
  std::uint32_t pid = 0;
  std::uint64_t family = 0;  // Processes that were forked from one another have the same.
  static void Fields(auto& self, auto field) { field(1, self.pid), field(2, self.family); }
};

struct InputsInfo {
  std::uint32_t id = 0;
  std::vector<TensorInfo> tensors;
  static void Fields(auto& self, auto field) { field(1, self.id), field(2, self.tensors); }
};

struct StepShapesInfo {
  std::uint32_t step = 0;
  std::int64_t calls = 0;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  static void Fields(auto& self, auto field) {
    field(1, self.step), field(2, self.calls), field(3, self.inputs), field(4, self.outputs);
  }
};

// Here and in an InputsInfo, the extent -2 stands for a run's first size, -3 for its second.
struct ShapesInfo {
  std::uint32_t id = 0;
  std::vector<StepShapesInfo> steps;
  static void Fields(auto& self, auto field) { field(1, self.id), field(2, self.steps); }
};

enum class GraphRole : std::uint32_t { kOriginal = 0, kExecuted = 1 };

// A model file without its weights.
struct GraphFile {
  std::uint32_t model = 0;
  GraphRole role = GraphRole::kOriginal;
  std::string format;
  std::string bytes;
  static void Fields(auto& self, auto field) {
    field(1, self.model), field(2, self.role), field(3, self.format), field(4, self.bytes);
  }
};

// Model 0 stands for the whole recording, here and in a warning.
struct Property {
  std::uint32_t model = 0;
  std::string key;
  std::string value;
  static void Fields(auto& self, auto field) {
    field(1, self.model), field(2, self.key), field(3, self.value);
  }
};

struct Warning {
  std::uint32_t model = 0;
  std::string message;
  bool data_lost = false;
  static void Fields(auto& self, auto field) {
    field(1, self.model), field(2, self.message), field(3, self.data_lost);
  }
};

struct NameInfo {
  std::uint32_t id = 0;
  std::string name;
  static void Fields(auto& self, auto field) { field(1, self.id), field(2, self.name); }
};

struct Edge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  static void Fields(auto& self, auto field) { field(1, self.from), field(2, self.to); }
};

// A backend's counter or an instrument.
struct CounterInfo {
  std::uint32_t id = 0;
  std::string backend;
  std::string category;
  std::string name;
  std::string description;
  std::string unit;
  std::string device;
  std::string set;
  std::optional<std::uint32_t> core;
  bool absolute = false;
  bool selected = false;
  std::string unavailable;
  std::optional<std::uint32_t> around;  // An instrument's finest level: recording, run or step.
  static void Fields(auto& self, auto field) {
    field(1, self.id), field(2, self.backend), field(3, self.category), field(4, self.name);
    field(5, self.description), field(6, self.unit), field(7, self.device), field(8, self.set);
    field(9, self.core), field(10, self.absolute), field(11, self.selected);
    field(12, self.unavailable), field(13, self.around);
  }
};

// Latencies that a runner took with the monotonic clock, with and without profiling.
struct OverheadSamples {
  std::vector<std::int64_t> profiled_ns;
  std::vector<std::int64_t> unprofiled_ns;
  bool paired = false;  // Equal positions ran back to back.
  static void Fields(auto& self, auto field) {
    field(1, self.profiled_ns), field(2, self.unprofiled_ns), field(3, self.paired);
  }
};

// What a runner measured around a run that the runtime timed itself.
struct MeteredRun {
  std::int64_t begin_ns = 0;
  std::int64_t end_ns = 0;
  std::int64_t preempted_ns = 0;
  std::int64_t asleep_ns = 0;
  std::uint32_t stalls = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.begin_ns), field(2, self.end_ns), field(3, self.preempted_ns);
    field(4, self.asleep_ns), field(5, self.stalls);
  }
};

struct LoadPhaseInfo {
  std::uint32_t kind = 0;  // As the SDK numbers them.
  std::string name;
  std::int64_t duration_ns = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.kind), field(2, self.name), field(3, self.duration_ns);
  }
};

// Several for one model add up.
struct LoadInfo {
  std::uint32_t model = 0;
  std::vector<LoadPhaseInfo> phases{};
  std::optional<std::uint64_t> page_faults{};
  static void Fields(auto& self, auto field) {
    field(1, self.model), field(2, self.phases), field(3, self.page_faults);
  }
};

struct BlockInfo {
  std::uint64_t bytes = 0;
  std::uint32_t first = 0;  // These two are positions among the footprint's steps.
  std::uint32_t last = 0;
  bool is_scratch = false;
  static void Fields(auto& self, auto field) {
    field(1, self.bytes), field(2, self.first), field(3, self.last), field(4, self.is_scratch);
  }
};

// The memory of the model's run that was in progress at `time_ns`.
struct FootprintInfo {
  std::uint32_t model = 0;
  std::int64_t time_ns = 0;
  bool is_planned = false;
  std::vector<std::uint32_t> steps;
  std::vector<BlockInfo> blocks{};
  static void Fields(auto& self, auto field) {
    field(1, self.model), field(2, self.time_ns), field(3, self.is_planned), field(4, self.steps);
    field(5, self.blocks);
  }
};

// A place in the code at which samples fell. Its id holds for all sources, and a later description
// replaces an earlier one.
struct CodeSiteInfo {
  std::uint32_t id = 0;
  std::uint32_t kind = 0;  // A CodeKind.
  std::string function{};
  static void Fields(auto& self, auto field) {
    field(1, self.id), field(2, self.kind), field(3, self.function);
  }
};

// The payload of a descriptions chunk. Two encodings, joined, are the encoding of both.
struct Descriptions {
  std::vector<ModelInfo> models;
  std::vector<LayerInfo> layers;
  std::vector<StepInfo> steps;
  std::vector<GraphFile> graphs;
  std::vector<Property> properties;
  std::vector<Warning> warnings;
  std::vector<NameInfo> names;
  std::optional<OverheadSamples> overhead;
  std::vector<Edge> edges;
  std::vector<CounterInfo> counters;
  std::vector<InputsInfo> inputs;
  std::vector<BackendInfo> backends;
  std::optional<ProcessInfo> process;
  std::vector<MeteredRun> metered_runs;
  std::vector<ShapesInfo> shapes;
  std::vector<LoadInfo> loads;
  std::vector<FootprintInfo> footprints;
  std::vector<CodeSiteInfo> code_sites;
  // Runs that begin later are made only to be sampled, and never counted.
  std::optional<std::int64_t> only_samples_from_ns;
  // Of a recording's last seconds: no event from this time on was left out.
  std::optional<std::int64_t> kept_from_ns;
  // Of a snapshot: the program ran on, and some of its events from this time on are missing.
  std::optional<std::int64_t> kept_until_ns;
  static void Fields(auto& self, auto field) {
    field(1, self.models), field(2, self.layers), field(3, self.steps), field(4, self.graphs);
    field(5, self.properties), field(6, self.warnings), field(7, self.names);
    field(8, self.overhead), field(9, self.edges), field(10, self.counters);
    field(11, self.inputs), field(12, self.backends), field(13, self.process);
    field(14, self.metered_runs), field(15, self.shapes), field(16, self.loads);
    field(17, self.footprints), field(18, self.code_sites), field(19, self.only_samples_from_ns);
    field(20, self.kept_from_ns), field(21, self.kept_until_ns);
  }
};

}  // namespace opline::format
