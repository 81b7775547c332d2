#pragma once

#include <cmath>
#include <optional>
#include <vector>

namespace opline {

// Where only averages are known, the rest are NaN.
struct Stats {
  static Stats OfMean(double mean) { return {mean, NAN, NAN, NAN, NAN, NAN}; }
  double mean = 0;
  double median = 0;
  double min = 0;
  double max = 0;
  double p90 = 0;
  double p99 = 0;
  std::optional<double> stddev;  // Of the sample, so a single value has none.
};

struct Interval {
  Interval Including(double value) const { return {std::fmin(low, value), std::fmax(high, value)}; }

  double low;
  double high;
};

// Describes non-negative `samples` together with a number of zeros. Empty if there is nothing.
// Percentiles interpolate between neighbours, as NumPy's do.
std::optional<Stats> Summarize(std::vector<double> samples, std::size_t zeros = 0);

// It interpolates in the same way. 0 if there are no values.
double Quantile(std::vector<double> values, double fraction);

struct Histogram {
  // For values with these statistics. It has no bins if they are all the same.
  Histogram(const Stats& values, std::size_t bins);
  void Add(double value);

  double low;
  double high;
  std::vector<std::size_t> counts;  // Of bins of equal width.
  std::size_t beyond = 0;           // Outliers above `high`, which would squeeze the rest into one.
};

// A 95% confidence interval for the median, from order statistics, so for any distribution.
// Empty below six samples, where no such interval exists.
std::optional<Interval> MedianInterval(std::vector<double> samples);

}  // namespace opline
