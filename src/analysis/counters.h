#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/pass.h"

namespace opline {

// Values of one counter. One that is not a number makes the whole unknown.
struct Tally {
  void Add(double value) { Add({1, value, value, value}); }
  void Add(const Tally& other);
  // What stands for them all: the sum of amounts, or the highest of levels.
  std::optional<double> Value(bool absolute) const;

  std::size_t count = 0;
  double sum = 0;
  double min = 0;
  double max = 0;
};

struct CounterSummary {
  const Counter* counter;
  std::string key;       // Unique: the name, with the backend and the core if need be.
  bool by_step = false;  // Rows have a value for it.
  // A backend's samples; an instrument's values around runs or, failing that, steps.
  Tally samples{};
  Tally recording{};  // An instrument's value around the whole recording.
};

struct CounterTable {
  std::vector<CounterSummary> summaries;  // Of the selected ones, merged across processes.
  IdVector<CounterId, std::optional<std::size_t>> positions;  // Only from ListCounters.
  std::vector<std::string> warnings;
};

// Without any values.
CounterTable ListCounters(const Profile& profile);

class CounterTallies final : public Accumulator {
 public:
  explicit CounterTallies(const CounterTable& counters) : counters_(counters) {}

  void AddCounterValue(const CounterValue& value, std::uint32_t run) override;
  // These count in every report.
  void AddThoseOutsideRuns(const Window& window);
  CounterTable Finish(const Profile& profile, const Selection& selection,
                      const CounterTallies& outside_runs) const;

 private:
  struct Values {
    Tally of_backend;
    std::array<Tally, 3> by_level;
    bool has_steps = false;
  };

  void Add(const CounterValue& value);

  const CounterTable& counters_;
  IdMap<std::size_t, Values> values_;  // By position in the table.
};

}  // namespace opline
