#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/tensor_type.h"

// A converted profile, as it lies in a file. These structs and their field numbers are the format:
// add to them, and change nothing. They mirror the profile only for as long as it stays the same.
// Ids are positions in the lists, times are nanoseconds, and a real number is the bits of a double.
namespace opline::stored {

using Id = std::uint32_t;
using Ids = std::vector<Id>;
using Time = std::int64_t;
using Real = std::uint64_t;

inline constexpr Id kNoRun = UINT32_MAX;

// clang-format off
template <typename T>
struct List {
  std::vector<T> items;
  static void Fields(auto& self, auto field) { field(1, self.items); }
};

struct Property {
  std::string key, value;
  static void Fields(auto& self, auto field) { field(1, self.key), field(2, self.value); }
};

struct Input {
  std::string name;
  TensorType type;
  static void Fields(auto& self, auto field) { field(1, self.name), field(2, self.type); }
};

struct Tensor {
  std::string name;
  TensorType type;
  List<std::string> extent_names;
  Id subgraph = 0;
  std::optional<Id> producer;
  bool is_initializer = false;
  static void Fields(auto& self, auto field) {
    field(1, self.name), field(2, self.type), field(3, self.extent_names), field(4, self.subgraph);
    field(5, self.producer), field(6, self.is_initializer);
  }
};

// At most one is set. Field 1 stood for none.
struct AttributeValue {
  std::optional<std::int64_t> integer;
  std::optional<Real> real;
  std::optional<std::string> text;
  std::optional<std::vector<std::int64_t>> integers;
  std::optional<std::vector<Real>> reals;
  std::optional<List<std::string>> texts;
  std::optional<Id> tensor;
  static void Fields(auto& self, auto field) {
    field(2, self.integer), field(3, self.real), field(4, self.text), field(5, self.integers);
    field(6, self.reals), field(7, self.texts), field(8, self.tensor);
  }
};

struct Attribute {
  std::string name;
  AttributeValue value;
  static void Fields(auto& self, auto field) { field(1, self.name), field(2, self.value); }
};

struct Node {
  std::string name, type, domain;
  Id subgraph = 0;
  std::uint32_t index = 0;
  List<Attribute> attributes;
  Ids inputs, outputs, bodies;
  std::uint32_t kind = 0;  // As the SDK numbers them.
  std::string module, module_class, source;
  static void Fields(auto& self, auto field) {
    field(1, self.name), field(2, self.type), field(3, self.domain), field(4, self.subgraph);
    field(5, self.index), field(6, self.attributes), field(7, self.inputs), field(8, self.outputs);
    field(9, self.bodies), field(10, self.kind), field(11, self.module);
    field(12, self.module_class), field(13, self.source);
  }
};

struct Subgraph {
  std::optional<Id> parent;
  std::string role;
  bool is_call = false;
  Ids nodes, inputs, outputs;
  std::string name;
  static void Fields(auto& self, auto field) {
    field(1, self.parent), field(2, self.role), field(3, self.is_call), field(4, self.nodes);
    field(5, self.inputs), field(6, self.outputs), field(7, self.name);
  }
};

struct Graph {
  List<Node> nodes;
  List<Tensor> tensors;
  List<Subgraph> subgraphs;
  bool inputs_override_initializers = false;
  std::string format;
  static void Fields(auto& self, auto field) {
    field(1, self.nodes), field(2, self.tensors), field(3, self.subgraphs);
    field(4, self.inputs_override_initializers), field(5, self.format);
  }
};

struct RemovedLayer {
  Id layer = 0;
  std::string reason;
  static void Fields(auto& self, auto field) { field(1, self.layer), field(2, self.reason); }
};

struct Averages {
  std::optional<std::uint64_t> runs;
  std::optional<Time> mean, min, max, stddev;
  bool has_latency = false;
  Id phase = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.runs), field(2, self.mean), field(3, self.min), field(4, self.max);
    field(5, self.stddev), field(6, self.has_latency), field(7, self.phase);
  }
};

struct Backend {
  std::string name;
  std::uint32_t kind = 0;  // As the SDK numbers them.
  Time timer_resolution = 0;
  bool dequantizes_weights = false;
  static void Fields(auto& self, auto field) {
    field(1, self.name), field(2, self.kind), field(3, self.timer_resolution);
    field(4, self.dequantizes_weights);
  }
};

struct LoadPhase {
  std::uint32_t kind = 0;  // As the SDK numbers them.
  std::string name;
  Time time = 0;
  static void Fields(auto& self, auto field) { field(1, self.kind), field(2, self.name), field(3, self.time); }
};

struct Loading {
  List<LoadPhase> phases;
  std::optional<std::uint64_t> page_faults;
  static void Fields(auto& self, auto field) { field(1, self.phases), field(2, self.page_faults); }
};

struct Block {
  std::uint64_t bytes = 0;
  std::uint32_t first = 0, last = 0;
  bool is_scratch = false;
  static void Fields(auto& self, auto field) {
    field(1, self.bytes), field(2, self.first), field(3, self.last), field(4, self.is_scratch);
  }
};

struct Footprint {
  Time time = 0;
  bool is_planned = false;
  Ids steps;
  List<Block> blocks;
  static void Fields(auto& self, auto field) {
    field(1, self.time), field(2, self.is_planned), field(3, self.steps), field(4, self.blocks);
  }
};

struct Model {
  std::string name, runtime, runtime_version;
  List<Property> properties;
  Graph graph;
  List<RemovedLayer> removed;
  List<std::string> warnings;
  std::optional<Averages> averages;
  std::optional<List<Input>> shapes_for;
  List<Backend> backends;
  std::optional<Loading> loading;
  List<Footprint> footprints;
  static void Fields(auto& self, auto field) {
    field(1, self.name), field(2, self.runtime), field(3, self.runtime_version);
    field(4, self.properties), field(5, self.graph), field(6, self.removed), field(7, self.warnings);
    field(8, self.averages), field(9, self.shapes_for), field(10, self.backends);
    field(11, self.loading), field(12, self.footprints);
  }
};

enum class StepKind : std::uint32_t { kLayer = 0, kInserted = 1, kUnmapped = 2 };

// Each list is empty if it is unknown.
struct Work {
  std::vector<Real> arithmetic;  // Multiply-adds, simple operations, functions.
  std::vector<Real> traffic;     // Bytes of weights and of activations, or of both together.
  static void Fields(auto& self, auto field) { field(1, self.arithmetic), field(2, self.traffic); }
};

struct Step {
  Id model = 0;
  std::string name, type, backend;
  bool launch_only = false, waits = false, stand_in = false;
  std::optional<Id> parent;
  std::uint32_t order = 0;
  List<TensorType> inputs, outputs;
  StepKind kind = StepKind::kUnmapped;
  bool is_inferred = false;
  Ids layers;
  std::optional<std::string> module;
  bool names_its_row = false;
  std::optional<std::uint64_t> calls;
  std::optional<Time> median;
  std::optional<Work> work;
  std::string kernel, precision;
  static void Fields(auto& self, auto field) {
    field(1, self.model), field(2, self.name), field(3, self.type), field(4, self.backend);
    field(5, self.launch_only), field(6, self.waits), field(7, self.stand_in), field(8, self.parent);
    field(9, self.order), field(10, self.inputs), field(11, self.outputs), field(12, self.kind);
    field(13, self.is_inferred), field(14, self.layers), field(15, self.module);
    field(16, self.names_its_row), field(17, self.calls), field(18, self.median);
    field(19, self.work), field(20, self.kernel), field(21, self.precision);
  }
};

enum class RunMark : std::uint32_t { kNone = 0, kWarmup = 1, kSetup = 2 };

struct Scheduling {
  Time metered = 0, placed = 0, asleep = 0;
  std::uint32_t stalls = 0;
  bool is_known = false;
  std::vector<Real> load;  // Empty, or the others running and waiting, and the throttled.
  std::uint32_t page_faults = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.metered), field(2, self.placed), field(3, self.asleep), field(4, self.stalls);
    field(5, self.is_known), field(6, self.load), field(7, self.page_faults);
  }
};

struct Run {
  Id model = 0, phase = 0;
  RunMark mark = RunMark::kNone;
  bool whole = false, parallel = false, slowed = false;
  std::optional<Id> inputs;
  Time begin = 0, duration = 0;
  std::uint32_t process = 0, items = 0;
  std::int32_t context = -1;
  bool is_of_no_thread = false;
  Scheduling scheduling;
  std::optional<Time> device_end;
  Time device_begin = 0, backlog = 0;
  bool is_nested = false, ended_with_gaps = false;
  std::optional<Id> scope, shapes;
  Id input_sizes = 0, shape_sizes = 0;
  bool is_for_samples = false;
  static void Fields(auto& self, auto field) {
    field(1, self.model), field(2, self.phase), field(3, self.mark), field(4, self.whole);
    field(5, self.parallel), field(6, self.slowed), field(7, self.inputs), field(8, self.begin);
    field(9, self.duration), field(10, self.process), field(11, self.items);
    field(12, self.context), field(13, self.is_of_no_thread), field(14, self.scheduling);
    field(15, self.device_end), field(16, self.device_begin), field(17, self.backlog);
    field(18, self.is_nested), field(19, self.scope), field(20, self.shapes);
    field(21, self.input_sizes), field(22, self.shape_sizes), field(23, self.ended_with_gaps);
    field(24, self.is_for_samples);
  }
};

// Columns. Either `begin` is given, or each begin less the one before.
struct Executions {
  std::vector<Time> begin, duration, self_time;
  Ids step, run;
  std::vector<std::uint32_t> thread;
  std::vector<Time> begin_change;
  std::vector<std::uint32_t> preempted;  // It may be empty.
  static void Fields(auto& self, auto field) {
    field(1, self.begin), field(2, self.duration), field(3, self.self_time), field(4, self.step);
    field(5, self.run), field(6, self.thread), field(7, self.begin_change);
    field(8, self.preempted);
  }
};

struct Place {
  std::optional<Id> step;
  Id run = kNoRun;
  static void Fields(auto& self, auto field) { field(1, self.step), field(2, self.run); }
};

struct WorkSize {
  std::array<std::uint64_t, 3> global{}, local{};
  static void Fields(auto& self, auto field) {
    field(1, self.global[0]), field(2, self.global[1]), field(3, self.global[2]);
    field(4, self.local[0]), field(5, self.local[1]), field(6, self.local[2]);
  }
};

struct Kernel {
  Id name = 0, device = 0, queue = 0;
  Place place;
  std::optional<Time> begin;
  Time duration = 0;
  std::optional<Time> since_queued, since_submitted;
  WorkSize size;
  std::uint64_t bytes = 0;
  bool counts_as_call = false;
  static void Fields(auto& self, auto field) {
    field(1, self.name), field(2, self.device), field(3, self.queue), field(4, self.place);
    field(5, self.begin), field(6, self.duration), field(7, self.since_queued);
    field(8, self.since_submitted), field(9, self.size), field(10, self.bytes);
    field(11, self.counts_as_call);
  }
};

struct Worker {
  std::uint32_t thread = 0;
  Time begin = 0, duration = 0, busy = 0, in_steps = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.thread), field(2, self.begin), field(3, self.duration), field(4, self.busy);
    field(5, self.in_steps);
  }
};

struct Job {
  Id name = 0, pool = 0;
  Place place;
  std::uint32_t threads = 0;
  std::optional<std::uint32_t> caller;
  Time begin = 0, duration = 0;
  List<Worker> workers;
  Time caller_in_steps = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.name), field(2, self.pool), field(3, self.place), field(4, self.threads);
    field(5, self.caller), field(6, self.begin), field(7, self.duration), field(8, self.workers);
    field(9, self.caller_in_steps);
  }
};

struct Scope {
  std::optional<Id> parent;
  Id name = 0;
  static void Fields(auto& self, auto field) { field(1, self.parent), field(2, self.name); }
};

struct ScopeSpan {
  Id scope = 0, run = kNoRun;
  Time duration = 0, self_time = 0;
  std::optional<Time> begin;
  std::uint32_t thread = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.scope), field(2, self.run), field(3, self.duration), field(4, self.self_time);
    field(5, self.begin), field(6, self.thread);
  }
};

enum class Level : std::uint32_t { kRecording = 0, kRun = 1, kStep = 2 };

struct Counter {
  std::string backend, category, name, description, unit, device, set;
  std::optional<std::uint32_t> core;
  bool absolute = false, selected = false;
  std::string unavailable;
  std::optional<Level> around;
  bool times_transfers = false;
  static void Fields(auto& self, auto field) {
    field(1, self.backend), field(2, self.category), field(3, self.name), field(4, self.description);
    field(5, self.unit), field(6, self.device), field(7, self.set), field(8, self.core);
    field(9, self.absolute), field(10, self.selected), field(11, self.unavailable);
    field(12, self.around), field(13, self.times_transfers);
  }
};

struct CounterValue {
  Id counter = 0;
  Place place;
  std::optional<Level> around;
  Real value = 0;
  std::optional<Time> time;
  static void Fields(auto& self, auto field) {
    field(1, self.counter), field(2, self.place), field(3, self.around), field(4, self.value);
    field(5, self.time);
  }
};

enum class MemoryKind : std::uint32_t { kAllocation = 0, kRelease = 1, kAnnotation = 2 };

struct MemoryEvent {
  MemoryKind kind = MemoryKind::kAllocation;
  std::uint32_t process = 0;
  Time time = 0;
  std::uint64_t address = 0, bytes = 0;
  Id name = 0;
  Place place;
  static void Fields(auto& self, auto field) {
    field(1, self.kind), field(2, self.process), field(3, self.time), field(4, self.address);
    field(5, self.bytes), field(6, self.name), field(7, self.place);
  }
};

struct CodeSite {
  std::uint32_t kind = 0;  // A CodeKind.
  std::string function;
  static void Fields(auto& self, auto field) { field(1, self.kind), field(2, self.function); }
};

struct CodeSample {
  Id step = 0, run = kNoRun, site = 0;
  static void Fields(auto& self, auto field) { field(1, self.step), field(2, self.run), field(3, self.site); }
};

struct Overhead {
  std::vector<Time> profiled, unprofiled;
  bool paired = false;
  static void Fields(auto& self, auto field) {
    field(1, self.profiled), field(2, self.unprofiled), field(3, self.paired);
  }
};

struct Process {
  std::uint32_t id = 0, pid = 0;
  std::vector<std::uint32_t> threads;
  static void Fields(auto& self, auto field) {
    field(1, self.id), field(2, self.pid), field(3, self.threads);
  }
};

struct StepShapes {
  Id step = 0;
  std::int64_t calls = 0;
  List<TensorType> inputs, outputs;
  static void Fields(auto& self, auto field) {
    field(1, self.step), field(2, self.calls), field(3, self.inputs), field(4, self.outputs);
  }
};

struct TensorShape {
  Id tensor = 0;
  TensorType type;
  bool depends_on_values = false;
  static void Fields(auto& self, auto field) {
    field(1, self.tensor), field(2, self.type), field(3, self.depends_on_values);
  }
};

struct RunShapes {
  List<StepShapes> steps;
  List<TensorShape> tensors;
  static void Fields(auto& self, auto field) { field(1, self.steps), field(2, self.tensors); }
};

struct Sizes {
  std::vector<std::int64_t> values;
  static void Fields(auto& self, auto field) { field(1, self.values); }
};

// What is described. Its field numbers and a Window's differ, so one message can be both.
struct Catalog {
  std::string format;
  List<Property> properties;
  List<Model> models;
  std::optional<Id> loose_model;
  List<Step> steps;
  List<std::string> names;
  List<List<Input>> inputs;
  List<Scope> scopes;
  List<Counter> counters;
  bool marks_warmup = false;
  std::optional<Overhead> overhead;
  Ids open_steps;
  bool has_blind_spots = false, is_excerpt = false, complete = true;
  List<std::string> warnings;
  bool is_laid_out = false;
  List<Process> processes;
  List<RunShapes> shapes;
  List<Sizes> sizes;
  bool may_lack_runs = false;
  List<CodeSite> sites;
  static void Fields(auto& self, auto field) {
    field(1, self.format), field(2, self.properties), field(3, self.models);
    field(4, self.loose_model), field(5, self.steps), field(6, self.names), field(9, self.inputs);
    field(12, self.scopes), field(14, self.counters), field(17, self.marks_warmup);
    field(18, self.overhead), field(19, self.open_steps), field(20, self.has_blind_spots);
    field(21, self.is_excerpt), field(22, self.complete), field(23, self.warnings);
    field(24, self.is_laid_out), field(25, self.processes), field(26, self.shapes);
    field(27, self.sizes), field(28, self.may_lack_runs), field(29, self.sites);
  }
};

// What happened. Its runs follow those of the windows before it.
struct Window {
  List<Run> runs;
  Executions executions;
  List<Kernel> kernels;
  List<Job> jobs;
  List<ScopeSpan> scope_spans;
  List<CounterValue> counter_values;
  List<MemoryEvent> memory;
  bool follows_time = false;
  Ids finished_runs;
  std::optional<Time> reached;
  std::vector<Time> open_since;
  List<CodeSample> samples;
  static void Fields(auto& self, auto field) {
    field(7, self.runs), field(8, self.executions), field(10, self.kernels), field(11, self.jobs);
    field(13, self.scope_spans), field(15, self.counter_values), field(16, self.memory);
    field(100, self.follows_time), field(101, self.finished_runs), field(102, self.reached);
    field(103, self.open_since), field(104, self.samples);
  }
};
// clang-format on

}  // namespace opline::stored
