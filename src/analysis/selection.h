#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace opline {

struct SelectionOptions {
  std::optional<std::string> model;
  std::optional<std::string> phase;
  std::optional<std::size_t> warmup;  // Overrides the marks in the profile.
};

struct ModelSummary {
  ModelId id{};
  std::size_t runs = 0;  // Without warm-up.
  std::vector<NameId> phases;
  Nanos time{};
};

// The part of a profile that one report describes.
struct Selection {
  static constexpr std::uint32_t kNotCounted = UINT32_MAX;

  std::optional<ModelId> model;      // Empty if the profile has none.
  std::optional<NameId> phase;       // Empty for all of them.
  bool has_runs = false;             // If not, every step of the model counts.
  std::optional<Averages> averages;  // Then it has no runs.
  std::vector<RunId> runs;
  std::vector<RunId> warmup;
  IdVector<RunId, std::uint32_t> positions;  // In `runs`.

  std::optional<std::size_t> run_count() const {
    return averages ? averages->runs : (has_runs ? std::optional(runs.size()) : std::nullopt);
  }
  // What a total is divided by to give the amount in a run. Without runs, totals stand.
  double divisor() const {
    return static_cast<double>(std::max<std::size_t>(run_count().value_or(1), 1));
  }
  // The position of the place's run, 0 where there are no runs, or kNotCounted.
  std::uint32_t Position(const Profile& profile, const Place& place) const {
    if (place.run != kNoRun) return positions[place.run];
    const auto owner = place.step ? profile.steps[*place.step].model : profile.loose_model;
    return !has_runs && owner == model ? 0 : kNotCounted;
  }
  std::uint32_t Position(const Profile& profile, std::size_t span) const {
    return Position(profile,
                    {profile.held.executions.step[span], profile.held.executions.run[span]});
  }
  // For what also counts outside any run.
  bool Excludes(RunId run) const { return run != kNoRun && positions[run] == kNotCounted; }
};

// The models that did anything, the costliest first.
std::vector<ModelSummary> SummarizeModels(const Profile& profile,
                                          std::optional<std::size_t> warmup);

// For where the costliest of several was taken unasked.
inline std::string OnlyOneModelText(const Model& model) {
  return "of several models, only '" + model.name + "' is taken; --select-model chooses another";
}

// Every model and phase that the options allow, the costliest model first. There is at least one.
// Unless `apart`, there is just one, with all allowed phases of the costliest model.
Result<std::vector<Selection>> Select(const Profile& profile, const SelectionOptions& options,
                                      bool apart);

}  // namespace opline
