#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "analysis/diff/change.h"
#include "analysis/rows.h"

namespace opline {

// The counted runs of one model in one process, in blocks.
class CountedRuns {
 public:
  // Without the sizes of blocks that were run apart, the runs are cut into a few equal ones.
  static Result<CountedRuns> Of(std::shared_ptr<const Profile> profile,
                                const SelectionOptions& options,
                                std::vector<std::size_t> block_sizes = {});

  const Profile& profile() const { return *profile_; }
  const Model& model() const { return profile_->models[selection().model.value_or(ModelId())]; }
  const Selection& selection() const { return selections_->list.front(); }
  const std::vector<Row>& rows() const { return rows_; }  // By layer.
  bool has_only_totals() const { return !selection().has_runs && !selection().averages; }
  bool is_one_of_several() const { return is_one_of_several_; }  // And not by choice.
  // Those that are left out, and not by choice.
  const std::vector<std::string>& other_phases() const { return other_phases_; }
  // Of the model, or else of the machine.
  std::string Property(const std::string& key) const;

  // Of a long recording, only one run in so many is compared.
  std::size_t stride() const { return plan_.stride; }
  // In each run that is compared.
  std::vector<double> Latencies() const;
  std::vector<double> TimesOf(const std::vector<std::string>& row_ids) const;
  Blocks InBlocks(const std::vector<double>& runs) const {
    return BlockMedians(runs, block_sizes_);
  }

 private:
  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<const Selections> selections_;
  RunPlan plan_;
  std::string inputs_;
  std::vector<std::string> other_phases_;
  std::vector<Row> rows_;
  std::unordered_map<std::string, std::size_t> by_id_;
  std::vector<std::size_t> block_sizes_;
  bool is_one_of_several_ = false;
  Nanos wall_{};  // If it has no runs.
};

// One for each process that ran it.
using Side = std::vector<CountedRuns>;

}  // namespace opline
