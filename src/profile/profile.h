#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/column.h"
#include "base/id_vector.h"
#include "base/units.h"
#include "graph/graph.h"
#include "profile/details.h"
#include "profile/inputs.h"

// What every input is read into. It knows no runtime and no file format.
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
  // It is no step of the runtime's, but stands for a blocking call, or for a job outside any step.
  // With a parent, it is part of that step.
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

struct Model {
  std::string name;
  std::string runtime;
  std::string runtime_version;
  Properties properties;
  Graph graph;
  // The file as its author wrote it, where `graph` is the runtime's own account of it.
  std::optional<Graph> source;
  std::optional<Graph> executed;  // What the runtime made of the graph.
  // The runtime named each step's layers, so there is nothing to work out.
  bool links_given = false;
  std::optional<Averages> averages;
  // The graph's shapes hold for runs with these inputs. An unknown extent may be any.
  std::optional<std::vector<Input>> shapes_for{};
  std::vector<RemovedLayer> removed;
  std::vector<std::string> warnings;
};

struct Run {
  enum class Mark : std::uint8_t { kNone, kWarmup, kSetup };

  ModelId model{};
  NameId phase = kNoName;
  Mark mark = Mark::kNone;
  bool whole = false;     // It ended, and none of its events is missing.
  bool parallel = false;  // It has steps on other threads than its own.
  bool slowed = false;    // By another profiler, or by set-up.
  std::optional<InputsId> inputs;
  Nanos begin{};
  Nanos duration{};
};

// One entry for each execution of a step, 28 bytes in all.
struct Spans {
  Column<Nanos> begin;
  DurationColumn duration;
  DurationColumn self;  // Without the steps nested in it.
  Column<StepId> step;
  Column<RunId> run;
  Column<std::uint32_t> thread;

  std::size_t size() const { return step.size(); }
};

struct LatencySamples {
  std::vector<Nanos> profiled;
  std::vector<Nanos> unprofiled;
  bool paired = false;  // Equal positions ran back to back.
};

struct Profile {
  std::string format;
  Properties properties;
  IdVector<ModelId, Model> models;
  // The one that work outside every step and run is shown with, if there is any such work.
  std::optional<ModelId> loose_model;
  IdVector<StepId, Step> steps;
  IdVector<NameId, std::string> names{1};
  IdVector<RunId, Run> runs;
  Spans spans;
  IdVector<InputsId, std::vector<Input>> inputs;
  std::deque<DeviceKernel> kernels;
  std::deque<Job> jobs;
  IdVector<ScopeId, Scope> scopes;  // A parent comes before the scopes in it.
  std::deque<ScopeSpan> scope_spans;
  IdVector<CounterId, Counter> counters;
  std::deque<Sample> samples;
  std::vector<MemoryEvent> memory;  // In order of time.
  bool marks_warmup = false;        // The source has said which runs are warm-up, even if none is.
  std::optional<LatencySamples> overhead;
  std::vector<StepId> open_steps;  // Where threads were when the program stopped.
  // For a while nothing was recorded: a pause, drops, or the time before the last seconds.
  bool has_blind_spots = false;
  bool is_excerpt = false;   // By design, it begins or ends in the middle of things.
  bool is_laid_out = false;  // Its source has only durations, so steps are laid end to end.
  bool complete = true;
  std::vector<std::string> warnings;

  void NoteLoss(std::string warning) {
    complete = false;
    warnings.push_back(std::move(warning));
  }
};

}  // namespace opline
