#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/statistics.h"
#include "base/units.h"

namespace opline {

// A row's time in each run. Sparse, as a row may run in few of many runs.
class RunTotals {
 public:
  void Add(std::uint32_t run, Nanos time) {
    if (totals_.empty() || totals_.back().first != run) totals_.emplace_back(run, Nanos(0));
    totals_.back().second += time;
  }

  // `times` has a place for every run.
  void AddTo(std::vector<double>& times) const {
    for (const auto& [run, time] : totals_) times[run] += static_cast<double>(time.count());
  }

  std::optional<Stats> Summarize(std::size_t runs) {
    if (runs == 0) return std::nullopt;
    std::sort(totals_.begin(), totals_.end());
    std::vector<double> samples;
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      if (i == 0 || totals_[i].first != totals_[i - 1].first) samples.push_back(0);
      samples.back() += static_cast<double>(totals_[i].second.count());
    }
    const std::size_t zeros = runs - samples.size();
    return opline::Summarize(std::move(samples), zeros);
  }

 private:
  std::vector<std::pair<std::uint32_t, Nanos>> totals_;
};

}  // namespace opline
