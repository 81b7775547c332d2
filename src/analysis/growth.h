#pragma once

#include <string>
#include <vector>

#include "analysis/distribution.h"
#include "analysis/pass.h"
#include "analysis/rows.h"

namespace opline {

// How latency changes with the dimension in which a selection's runs differ most.
struct LatencyGrowth {
  struct Range {
    std::int64_t least = INT64_MAX;
    std::int64_t most = 0;
    double mean_size = 0;
    std::size_t runs = 0;
    Stats wall{};
  };

  std::string dimension;
  std::vector<Range> ranges{};  // Two or more.
  std::optional<double> exponent{};
};

class GrowthWatcher final : public Accumulator {
 public:
  GrowthWatcher(const Profile& profile, const Selection& selection);

  // Empty if the runs are of one size.
  const std::optional<LatencyGrowth>& latency() const { return latency_; }
  void AddExecutions(std::span<const Execution> executions, std::uint32_t run) override;
  void AddKernel(const DeviceKernel& kernel, std::uint32_t run) override;
  void AddTo(std::vector<Row>& rows) const;

 private:
  static constexpr std::size_t kMostRanges = 6;
  struct Times {
    std::array<double, kMostRanges> host{};
    std::array<double, kMostRanges> device{};
  };

  void CutIntoRanges(const Selection& selection, const std::string& dimension,
                     const std::vector<std::int64_t>& starts);
  Times& TimesOf(StepId id);
  std::optional<double> ExponentOf(const std::vector<double>& times) const;

  const Profile& profile_;
  std::optional<LatencyGrowth> latency_;
  std::vector<std::uint8_t> range_of_run_;  // kMostRanges for one whose steps are not followed.
  std::array<double, kMostRanges> followed_runs_{};
  IdMap<StepId, Times> by_step_;
};

}  // namespace opline
