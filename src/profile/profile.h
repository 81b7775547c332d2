#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/id_vector.h"
#include "base/spill_vector.h"
#include "base/units.h"
#include "graph/graph.h"
#include "profile/census.h"
#include "profile/details.h"
#include "profile/held_events.h"
#include "profile/inputs.h"
#include "profile/model.h"
#include "profile/run_shapes.h"
#include "profile/scheduling.h"

// What every input is read into. It knows no runtime and no file format.
namespace opline {

struct Run {
  enum class Mark : std::uint8_t { kNone, kWarmup, kSetup };
  struct OnDevice {
    Nanos begin;
    Nanos end;
    Nanos backlog{};  // For so long after the run began, earlier runs kept it from the device.
  };

  Nanos end() const { return begin + duration; }
  Nanos latency() const {
    return device ? std::max(duration, device->end - begin - device->backlog) : duration;
  }

  // Equal for runs whose inputs were described alike.
  std::uint64_t inputs_key() const {
    return (inputs ? static_cast<std::uint64_t>(*inputs) + 1 : 0) << 32 |
           static_cast<std::uint32_t>(input_sizes);
  }

  ModelId model{};
  NameId phase = kNoName;
  ProcessId process{};
  Mark mark = Mark::kNone;
  bool has_ended = false;
  bool has_failed = false;
  bool whole = false;       // It ended without failing, and none of its events is missing.
  bool parallel = false;    // It has steps on other threads than its own.
  bool is_tangled = false;  // A step on another thread may be of this run, or of one beside it.
  bool slowed = false;      // By another profiler, or by set-up.
  bool is_of_no_thread = false;  // Only what entered it is its own. It may have waited in a queue.
  bool lacks_kernels = false;
  bool captures = false;        // It recorded kernels for later replays.
  bool is_nested = false;       // It began inside another run.
  bool is_for_samples = false;  // Sampling slowed it, so it is set-up, and only its samples count.
  std::optional<ScopeId> scope{};  // The innermost that its thread was in as it began.
  std::optional<InputsId> inputs;
  SizesId input_sizes{};
  std::optional<ShapesId> shapes{};
  SizesId shape_sizes{};
  std::uint32_t items = 0;    // Tokens, as a rule. 0 if unknown.
  std::int32_t context = -1;  // How many came before them, or -1.
  Nanos begin{};
  Nanos duration{};  // On the host.
  Scheduling scheduling{};
  std::optional<OnDevice> device{};  // If its kernels are timed by the host's clock.
};

struct Process {
  std::uint32_t pid = 0;
  std::set<std::uint32_t> threads{};  // Those that recorded anything.
};

struct LatencySamples {
  std::vector<Nanos> profiled;
  std::vector<Nanos> unprofiled;
  bool paired = false;  // Equal positions ran back to back.
};

struct Profile {
  std::optional<std::uint32_t> PidOf(const Run& run) const {
    const auto found = processes.find(run.process);
    return found == processes.end() ? std::nullopt : std::optional(found->second.pid);
  }
  // None if the run does not say.
  std::vector<Input> InputsOf(const Run& run) const {
    std::vector<Input> given = run.inputs ? inputs[*run.inputs] : std::vector<Input>();
    for (Input& input : given)
      input.type = WithSizes(std::move(input.type), sizes[run.input_sizes]);
    return given;
  }

  std::string format;
  Properties properties;
  IdVector<ModelId, Model> models;
  // The one that work outside every step and run is shown with, if there is any such work.
  std::optional<ModelId> loose_model;
  IdVector<StepId, Step> steps;
  std::uint32_t steps_ordered = 0;  // How many have their `order`.
  IdVector<NameId, std::string> names{1};
  std::map<ProcessId, Process> processes;  // Those that have said who they are.
  SpillVector<RunId, Run> runs;
  IdVector<InputsId, std::vector<Input>> inputs;
  IdVector<ShapesId, RunShapes> shapes;
  IdVector<SizesId, Sizes> sizes{1};  // The first is empty.
  IdVector<ScopeId, Scope> scopes;    // A parent comes before the scopes in it.
  IdVector<CounterId, Counter> counters;
  IdVector<SiteId, CodeSite> sites;
  // What happened. Read it through ForEachWindow.
  std::shared_ptr<const EventSource> source;
  Census source_census;
  HeldEvents held;
  std::size_t window_size = Window::kUsualSize;
  bool marks_warmup = false;  // The source has said which runs are warm-up, even if none is.
  std::optional<LatencySamples> overhead;
  std::vector<StepId> open_steps;  // Where threads were when the program stopped.
  // For a while nothing was recorded: a pause, drops, or the time before the last seconds.
  bool has_blind_spots = false;
  bool may_lack_runs = false;  // One of those lies after a run.
  bool is_excerpt = false;     // By design, it begins or ends in the middle of things.
  bool is_laid_out = false;    // Its source has only durations, so steps are laid end to end.
  bool complete = true;
  std::vector<std::string> warnings;

  void NoteLoss(std::string warning) {
    complete = false;
    warnings.push_back(std::move(warning));
  }
};

}  // namespace opline
