#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace opline {

struct SelectionOptions {
  std::optional<std::string> model;
  std::optional<std::string> phase;
  std::optional<std::size_t> warmup;     // Overrides the marks in the profile.
  std::optional<std::size_t> process{};  // Its pid.
  std::vector<std::string> dims{};       // Each is a DimensionRange that a run must lie in.
};

struct ModelSummary {
  ModelId id{};
  std::size_t runs = 0;  // Without warm-up.
  std::vector<NameId> phases;
  Nanos time{};
  bool has_runs = false;           // Of any kind.
  std::optional<RunId> first_run;  // Of any kind.
  std::size_t steps = 0;
  bool has_device_steps = false;  // They launch work, or wait for it.
  std::uint64_t executions_outside_runs = 0;
  std::vector<StepId> enclosing_steps;  // Others ran inside them.
};

// The part of a profile that one report describes.
struct Selection {
  std::optional<std::size_t> run_count() const {
    return averages ? averages->runs : (has_runs ? std::optional(runs.size()) : std::nullopt);
  }
  // What a total is divided by to give the amount in a run. Without runs, totals stand.
  double divisor() const {
    return static_cast<double>(std::max<std::size_t>(run_count().value_or(1), 1));
  }

  std::uint32_t index = 0;           // Among the selections that were made together.
  std::optional<ModelId> model;      // Empty if the profile has none.
  std::optional<NameId> phase;       // Empty for all of them.
  ModelSummary summary;              // Of its model.
  bool has_runs = false;             // If not, every step of the model counts.
  std::optional<Averages> averages;  // Then it has no runs.
  SpillList<RunId> runs;             // Those that count, in order of time.
  std::size_t warmup_runs = 0;
};

// Selections that share no run, so that one reading of the events serves them all.
struct Selections {
  // Where something counts.
  struct Slot {
    static constexpr std::uint32_t kWarmup = UINT32_MAX;

    bool is_selected = false;
    std::uint32_t selection = 0;
    std::uint32_t run = 0;  // A position in the selection's runs, 0 if it has none, or kWarmup.
  };

  Slot SlotOf(const Profile& profile, const Place& place) const {
    if (place.run != kNoRun) return of_runs[place.run];
    const auto owner = place.step ? profile.steps[*place.step].model : profile.loose_model;
    return owner ? of_models_without_runs[*owner] : Slot();
  }

  std::vector<Selection> list;       // There is at least one.
  std::size_t left_out = 0;          // For being past the limit.
  std::vector<ModelSummary> models;  // All that did anything, the costliest first.
  Census census;
  SpillVector<RunId, Slot> of_runs;
  IdVector<ModelId, Slot> of_models_without_runs;
};

// Of a selection that was made apart from the model's other phases. Empty if it has none.
inline const std::string& PhaseOf(const Profile& profile, const Selection& selection) {
  return profile.names[selection.phase.value_or(
      selection.runs.empty() ? kNoName : profile.runs[selection.runs.front()].phase)];
}

// For where the costliest of several was taken unasked.
inline std::string OnlyOneModelText(const Model& model) {
  return "of several models, only '" + model.name + "' is taken; --select-model chooses another";
}

// Every model and phase that the options allow, the costliest model first, up to `most`.
// Unless `apart`, there is just one, with all allowed phases of the costliest model.
Result<std::shared_ptr<const Selections>> Select(const Profile& profile,
                                                 const SelectionOptions& options, bool apart,
                                                 std::size_t most = SIZE_MAX);

}  // namespace opline
