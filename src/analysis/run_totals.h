#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/distribution.h"
#include "analysis/open_runs.h"
#include "analysis/outline.h"
#include "analysis/selection.h"
#include "base/id_map.h"

// Rows' times in each run.
namespace opline {

// What is wanted of them besides their statistics.
enum class RunDetail { kNone, kOutline, kSample, kEveryRun };

// How they are kept for one selection.
struct RunPlan {
  static RunPlan For(const Profile& profile, const Selections& all, const Selection& selection,
                     RunDetail detail);

  // One run out of each `stride` is kept, chosen so that no rhythm of the program can favour it.
  std::size_t kept_runs() const { return stride == 0 ? 0 : runs / stride; }
  std::size_t PositionOfKept(std::size_t kept) const;
  // The reverse. Empty if that run is not kept.
  std::optional<std::size_t> KeptAs(std::size_t position) const;

  std::size_t runs = 0;
  bool is_exact = true;  // Then every run is kept. Otherwise percentiles come from a histogram.
  std::size_t stride = 1;
  std::size_t outline_stretches = 0;
};

// Of one row. Sparse, as a row may run in few of many runs, and small, as there can be an entry for
// nearly every step that was executed.
class RunTotals {
 public:
  // `times` has a place for every run that is kept.
  void AddTo(std::vector<double>& times) const;
  // Against the runs' numbers, from 1.
  std::vector<Point> Thinned(std::size_t runs, std::size_t most) const;
  std::optional<Stats> Summarize(std::size_t runs) const;

 private:
  friend class RunTotalsTable;
  template <typename Count>
  struct Entry {
    std::uint32_t run;
    Count ns;
  };
  struct Digest {
    DurationHistogram histogram;
    std::optional<Outline> outline;
  };

  void Keep(std::uint32_t run, Nanos time) {
    std::uint32_t& total =
        (short_.empty() || short_.back().run != run ? EntryOf(run) : short_.back()).ns;
    if (time >= Nanos(0) && time <= Nanos(UINT32_MAX - total)) {
      total += static_cast<std::uint32_t>(time.count());
    } else {
      long_.push_back({run, time.count()});
    }
  }
  Entry<std::uint32_t>& EntryOf(std::uint32_t run);

  std::vector<Entry<std::uint32_t>> short_;
  std::vector<Entry<std::int64_t>> long_;  // What did not fit there.
  std::shared_ptr<Digest> digest_;         // Where not every run is kept.
};

// Gathers them for many rows.
class RunTotalsTable {
 public:
  using Column = std::uint32_t;

  explicit RunTotalsTable(const RunPlan& plan) : plan_(plan) {}

  Column AddColumn() {
    columns_.emplace_back();
    return static_cast<Column>(columns_.size() - 1);
  }
  void Add(Column column, std::uint32_t run, Nanos time) {
    if (plan_.runs == 0) return;
    if (plan_.is_exact) return columns_[column].Keep(run, time);
    open_[run][column] += time;
  }
  void FinishRun(std::uint32_t run);
  // After the last event.
  RunTotals Take(Column column);

 private:
  void Digest(std::uint32_t run, const IdMap<Column, Nanos>& totals);

  RunPlan plan_;
  std::vector<RunTotals> columns_;
  OpenRuns<IdMap<Column, Nanos>> open_;
};

}  // namespace opline
