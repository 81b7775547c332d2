#include "analysis/diff/change.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace opline {
namespace {

// Where a process's memory happens to lie is worth about this much, so less is no finding.
constexpr double kLeastChange = 1.01;

double Median(std::vector<double> values) { return Quantile(std::move(values), 0.5); }

double Mean(std::vector<double> values) {
  return Summarize(std::move(values)).value_or(Stats()).mean;
}

struct Estimate {
  explicit Estimate(const std::vector<double>& values)
      : freedom(static_cast<double>(values.size()) - 1),
        mean(std::accumulate(values.begin(), values.end(), 0.0) / (freedom + 1)) {
    for (const double value : values) variance += (value - mean) * (value - mean);
    if (freedom > 0) variance /= freedom * (freedom + 1);
  }

  double freedom;
  double mean;
  double variance = 0;  // Of the mean.
};

// Tukey and McLaughlin's: the mean without the highest and lowest fifth. On a busy machine, a few
// rounds go far astray.
Estimate EstimateTrimmed(std::vector<double> values) {
  std::ranges::sort(values);
  const std::ptrdiff_t trimmed = std::ssize(values) / 5;
  const std::vector<double> middle(values.begin() + trimmed, values.end() - trimmed);
  for (double& value : values) value = std::clamp(value, middle.front(), middle.back());
  Estimate estimate(middle);
  const auto all = static_cast<double>(values.size()), kept = static_cast<double>(middle.size());
  estimate.variance = Estimate(values).variance * all * (all - 1) / (kept * (kept - 1));
  return estimate;
}

// Empty if it would be too wide to say anything.
std::optional<Interval> Around(double log_ratio, double variance, double freedom, double risk) {
  const boost::math::students_t distribution(freedom);
  const double reach = quantile(complement(distribution, risk / 2)) * std::sqrt(variance);
  if (constexpr double kWidest = 100; !(reach < std::log(kWidest))) return std::nullopt;
  return Interval{std::exp(log_ratio - reach), std::exp(log_ratio + reach)};
}

Estimate EstimateLogarithm(const ProcessTimes& process) {
  Blocks logarithms = process.blocks;
  for (double& value : logarithms) value = std::log(value);
  Estimate estimate(logarithms);
  if (logarithms.size() > 1) return estimate;
  // One figure shows no spread, so its runs are allowed that of a noisy machine.
  constexpr double kUnknownSpread = 0.2;
  estimate.variance = kUnknownSpread * kUnknownSpread / static_cast<double>(process.runs);
  estimate.freedom = INFINITY;
  return estimate;
}

Blocks InEachBlock(const std::vector<double>& runs, const std::vector<std::size_t>& sizes,
                   double (*summarize)(std::vector<double>)) {
  Blocks blocks;
  auto next = runs.begin();
  for (const std::size_t size : sizes) {
    const auto end = next + std::min(static_cast<std::ptrdiff_t>(size), runs.end() - next);
    blocks.push_back(summarize({std::exchange(next, end), end}));
  }
  return blocks;
}

bool AllRan(const Blocks& blocks) {
  return !blocks.empty() && *std::min_element(blocks.begin(), blocks.end()) > 0;
}

Change WithoutInterval(double a_ns, double b_ns) {
  return {a_ns, b_ns, a_ns > 0 && b_ns > 0 ? std::optional(b_ns / a_ns) : std::nullopt};
}

}  // namespace

Blocks BlockMedians(const std::vector<double>& runs, const std::vector<std::size_t>& sizes) {
  return InEachBlock(runs, sizes, Median);
}

Blocks BlockMeans(const std::vector<double>& runs, const std::vector<std::size_t>& sizes) {
  return InEachBlock(runs, sizes, Mean);
}

double Middle(const Blocks& blocks) { return AllRan(blocks) ? Median(blocks) : Mean(blocks); }

Change CompareRounds(const std::vector<Blocks>& a, const std::vector<Blocks>& b, double risk) {
  std::vector<double> all_a, all_b, by_round;
  for (std::size_t round = 0; round < a.size(); ++round) {
    all_a.insert(all_a.end(), a[round].begin(), a[round].end());
    all_b.insert(all_b.end(), b[round].begin(), b[round].end());
    if (!AllRan(a[round]) || !AllRan(b[round])) continue;
    std::vector<double> ratios(std::min(a[round].size(), b[round].size()));
    for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = std::log(b[round][i] / a[round][i]);
    by_round.push_back(Median(ratios));
  }
  if (by_round.size() < std::max<std::size_t>(a.size(), 2))
    return WithoutInterval(Median(all_a), Median(all_b));
  const Estimate estimate = EstimateTrimmed(by_round);
  // Plain medians could fall on either side of a change in the machine's speed.
  const double middle = std::sqrt(Median(all_a) * Median(all_b));
  return {middle * std::exp(-estimate.mean / 2), middle * std::exp(estimate.mean / 2),
          std::exp(estimate.mean),
          Around(estimate.mean, estimate.variance, estimate.freedom, risk)};
}

Change CompareProcesses(const ProcessTimes& a, const ProcessTimes& b, double unseen, double risk) {
  Change change = WithoutInterval(Middle(a.blocks), Middle(b.blocks));
  if (!AllRan(a.blocks) || !AllRan(b.blocks)) return change;
  const Estimate from = EstimateLogarithm(a), to = EstimateLogarithm(b);
  const double variance = from.variance + to.variance + unseen * unseen;
  // Welch and Satterthwaite's, with what is unseen taken as known.
  const double doubt =
      from.variance * from.variance / from.freedom + to.variance * to.variance / to.freedom;
  const double freedom = doubt > 0 ? std::min(variance * variance / doubt, 1000.0) : 1000;
  change.ratio = std::exp(to.mean - from.mean);
  change.interval = Around(to.mean - from.mean, variance, freedom, risk);
  return change;
}

Verdict Judge(const std::optional<Interval>& interval, double margin) {
  if (!interval) return Verdict::kInconclusive;
  if (interval->low > std::min(kLeastChange, 1 + margin)) return Verdict::kSlower;
  if (interval->high < 1 / kLeastChange) return Verdict::kFaster;
  const bool is_within = interval->low >= 1 / (1 + margin) && interval->high <= 1 + margin;
  return is_within ? Verdict::kSame : Verdict::kInconclusive;
}

}  // namespace opline
