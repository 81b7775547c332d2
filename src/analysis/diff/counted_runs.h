#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "analysis/diff/change.h"
#include "analysis/inputs.h"
#include "analysis/preemption/estimator.h"
#include "analysis/rows.h"

namespace opline {

// The counted runs of one model and phase in one process, in blocks. Its times are with preemption
// taken out.
class CountedRuns {
 public:
  // One for each model and phase that has any. The costliest model's come first, and of those the
  // phase that matters most. Without the sizes of blocks that were run apart, the runs are cut into
  // a few equal ones.
  static Result<std::vector<CountedRuns>> Of(const std::shared_ptr<const Profile>& profile,
                                             const SelectionOptions& options,
                                             const std::vector<std::size_t>& block_sizes = {},
                                             TeamTime team_time = TeamTime::kFastest);

  const Profile& profile() const { return *profile_; }
  const Model& model() const { return profile_->models[selection().model.value_or(ModelId())]; }
  const Selection& selection() const { return *selection_; }
  const std::vector<Row>& rows() const { return rows_; }  // By layer, as in a report.
  bool has_only_totals() const { return !selection().has_runs && !selection().averages; }
  // "model.gguf, decode"
  std::string Title() const;
  // Of the model, or else of the machine.
  std::string Property(const std::string& key) const;
  const std::vector<InputSize>& sizes() const { return sizes_; }

  // Some steps ran in only some runs, or not equally often in each.
  bool has_rare_steps() const { return has_rare_steps_; }
  const Contention& contention() const { return contention_; }
  // By what factor its times may still be too long, for all the preemption that was taken out.
  double Doubt() const;

  // Of a long recording, only one run in so many is compared.
  std::size_t stride() const { return plan_.stride; }
  // In each run that is compared.
  std::vector<double> Latencies() const;
  std::vector<double> TimesOf(const std::vector<std::string>& row_ids) const;
  Blocks InBlocks(const std::vector<double>& runs) const;

 private:
  class Builder;
  using RunLosses = std::vector<std::pair<std::uint32_t, float>>;  // By compared run.

  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<const Selections> selections_;
  const Selection* selection_ = nullptr;
  RunPlan plan_;
  std::string inputs_;
  std::vector<InputSize> sizes_;
  std::vector<Row> rows_;
  std::unordered_map<std::string, std::size_t> by_id_;
  std::vector<std::size_t> block_sizes_;
  bool repeats_one_input_ = false;
  bool has_rare_steps_ = false;
  Nanos wall_{};
  Contention contention_;
  IdMap<StepId, RunLosses> step_losses_;
  RunLosses latency_losses_;
  double lost_ns_ = 0;
};

// One for each process that ran it.
using Side = std::vector<CountedRuns>;

}  // namespace opline
