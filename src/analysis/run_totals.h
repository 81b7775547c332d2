#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/statistics.h"
#include "base/units.h"

namespace opline {

// A row's time in each run. Sparse, as a row may run in few of many runs, and small, as there is
// an entry for nearly every step that was executed.
class RunTotals {
 public:
  void Reserve(std::size_t runs) { short_.reserve(runs); }

  void Add(std::uint32_t run, Nanos time) {
    if (short_.empty() || short_.back().run != run) short_.push_back({run, 0});
    std::uint32_t& total = short_.back().ns;
    if (time >= Nanos(0) && time <= Nanos(UINT32_MAX - total)) {
      total += static_cast<std::uint32_t>(time.count());
    } else {
      long_.push_back({run, time.count()});
    }
  }

  // `times` has a place for every run.
  void AddTo(std::vector<double>& times) const;
  std::optional<Stats> Summarize(std::size_t runs) const;

 private:
  template <typename Count>
  struct Entry {
    std::uint32_t run;
    Count ns;
  };

  std::vector<Entry<std::uint32_t>> short_;
  std::vector<Entry<std::int64_t>> long_;  // What did not fit there.
};

}  // namespace opline
