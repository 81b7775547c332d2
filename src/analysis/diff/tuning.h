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
  bool awaits_consent() const { return is_lossy && !kept && change.verdict == Verdict::kFaster; }

  std::string id;
  std::string remedy;  // What to do in order to have it.
  bool edits_model = false;
  std::optional<double> output_difference;  // The largest, relative to its output's largest value.
  std::optional<double> output_cosine;      // The lowest of any output.
  bool is_lossy = false;                    // It is timed though it changes the outputs.
  std::string refusal;                      // Why it was not timed, if it was not.
  Change change;
  bool kept = false;
};

// Another runtime, against the best that was found on the model's own.
struct Rival {
  struct Layer {
    std::string name;
    std::optional<double> a_ns;
    std::optional<double> b_ns;
  };

  Attempt attempt;
  std::vector<Layer> deciding{};  // Those that move the run furthest in the way that it went.
};

struct Tuning {
  std::string model;
  int threads = 0;  // Of the baseline.
  std::vector<Attempt> attempts;
  // All that was kept against the baseline, measured anew so that luck in choosing does not count.
  std::optional<Change> overall;
  std::optional<Attempt> loading;  // Its times are those of a load.
  std::vector<Rival> rivals;       // At most the fastest is `kept`.
  std::optional<std::string> written;
  std::vector<std::string> warnings;
};

}  // namespace opline
