#pragma once

#include <string>
#include <vector>

#include "analysis/diff/change.h"

namespace opline {

// One remedy, tried on top of those that were kept before it.
struct Attempt {
  // A remedy whose interval lies above this has nothing to give.
  static constexpr double kLeastGain = 0.98;

  // It was timed, but may or may not gain.
  bool is_open() const {
    return refusal.empty() && change.verdict == Verdict::kInconclusive &&
           !(change.interval && change.interval->low > kLeastGain);
  }

  std::string id;
  std::string remedy;  // What to do in order to have it.
  bool edits_model = false;
  std::optional<double> output_difference;  // The largest, relative to its output's largest value.
  std::string refusal;                      // Why it was not timed, if it was not.
  Change change;
  bool kept = false;
};

struct Tuning {
  std::string model;
  int threads = 0;  // Of the baseline.
  std::vector<Attempt> attempts;
  // All that was kept against the baseline, measured anew so that luck in choosing does not count.
  std::optional<Change> overall;
  std::optional<std::string> written;
  std::vector<std::string> warnings;
};

}  // namespace opline
