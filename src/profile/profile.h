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
#include "profile/model.h"

// What every input is read into. It knows no runtime and no file format.
namespace opline {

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
struct ExecutionColumns {
  Column<Nanos> begin;
  DurationColumn duration;
  DurationColumn self;  // Without the steps nested in it.
  Column<StepId> step;
  Column<RunId> run;
  Column<std::uint32_t> thread;

  std::size_t size() const { return step.size(); }
};

// What happened, for a source that is read whole.
struct HeldEvents {
  ExecutionColumns executions;
  std::deque<DeviceKernel> kernels;
  std::deque<Job> jobs;
  std::deque<ScopeSpan> scope_spans;
  std::deque<CounterValue> counter_values;
  std::vector<MemoryEvent> memory;  // In order of time.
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
  IdVector<InputsId, std::vector<Input>> inputs;
  IdVector<ScopeId, Scope> scopes;  // A parent comes before the scopes in it.
  IdVector<CounterId, Counter> counters;
  HeldEvents held;
  bool marks_warmup = false;  // The source has said which runs are warm-up, even if none is.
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
