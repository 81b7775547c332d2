#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/statistics.h"

// Runs in one process resemble each other, and a machine's speed drifts. So no interval here treats
// runs as independent.
namespace opline {

enum class Verdict { kSame, kSlower, kFaster, kInconclusive, kAdded, kRemoved };

inline std::string_view VerdictName(Verdict verdict) {
  return std::array{
      "same", "slower", "faster", "inconclusive", "added", "removed"}[static_cast<std::size_t>(
      verdict)];
}

// From A to B. Times are per run.
struct Change {
  std::optional<double> a_ns;
  std::optional<double> b_ns;
  std::optional<double> ratio;
  std::optional<Interval> interval;
  Verdict verdict = Verdict::kInconclusive;
};

// The chance that a diff's interval misses.
inline constexpr double kDiffRisk = 0.05;

// A change within this fraction counts as none.
inline constexpr double kSameWithin = 0.05;

// The medians or means of consecutive blocks of runs in one process.
using Blocks = std::vector<double>;

// `sizes` are those of the blocks.
Blocks BlockMedians(const std::vector<double>& runs, const std::vector<std::size_t>& sizes);
Blocks BlockMeans(const std::vector<double>& runs, const std::vector<std::size_t>& sizes);
// Their median or, for what did not run in each, their mean.
double Middle(const Blocks& blocks);

struct ProcessTimes {
  Blocks blocks;
  std::size_t runs = 1;  // A single block may be the mean of many.
};

// Each round had a fresh process for each side, and these took turns block by block. Neighbouring
// blocks share the machine's speed, and the spread between rounds has all the rest.
// `risk` is the chance that the interval misses.
Change CompareRounds(const std::vector<Blocks>& a, const std::vector<Blocks>& b, double risk);

// For one process a side, at different times. The blocks show only what varies within a process;
// `unseen` is the standard deviation, of the logarithm, that is allowed for the rest.
Change CompareProcesses(const ProcessTimes& a, const ProcessTimes& b, double unseen, double risk);

// `same` means that the whole interval is within the margin, as a fraction.
Verdict Judge(const std::optional<Interval>& interval, double margin);

}  // namespace opline
