#include "analysis/run_totals.h"

#include <unordered_map>

namespace opline {

void RunTotals::AddTo(std::vector<double>& times) const {
  for (const auto& [run, ns] : short_) times[run] += ns;
  for (const auto& [run, ns] : long_) times[run] += static_cast<double>(ns);
}

std::optional<Stats> RunTotals::Summarize(std::size_t runs) const {
  if (runs == 0) return std::nullopt;
  std::vector<double> samples;
  // A place for every run is quickest, unless the row is in few of them.
  if (constexpr std::size_t kFew = 16; short_.size() >= runs / kFew) {
    samples.resize(runs);
    AddTo(samples);
  } else {
    std::unordered_map<std::uint32_t, double> by_run;
    for (const auto& [run, ns] : short_) by_run[run] += ns;
    for (const auto& [run, ns] : long_) by_run[run] += static_cast<double>(ns);
    for (const auto& [run, ns] : by_run) samples.push_back(ns);
  }
  const std::size_t zeros = runs - samples.size();
  return opline::Summarize(std::move(samples), zeros);
}

}  // namespace opline
