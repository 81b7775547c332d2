#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/selection.h"

namespace opline {

// Values of one counter. One that is not a number makes the whole unknown.
struct Tally {
  void Add(double value);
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
  IdVector<CounterId, std::optional<std::size_t>> positions;
  std::vector<std::string> warnings;
};

CounterTable SummarizeCounters(const Profile& profile, const Selection& selection);

}  // namespace opline
