#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "analysis/rows.h"

namespace opline::live {

// Running totals for each model, phase and layer. There is a bounded number of each, and what finds
// no place is counted as "other".
class Metrics {
 public:
  static constexpr std::size_t kMostPhases = 32;  // Of all models together.
  static constexpr std::size_t kMostLayersOfPhase = 1000;
  static constexpr std::size_t kMostLayers = 4000;
  static constexpr const char* kOther = "other";
  // The upper bounds of the histogram, in microseconds: six to a decade, from 100 us to 100 s.
  static constexpr auto kBounds = [] {
    constexpr std::array<std::int64_t, 6> kFirstDecade = {100, 150, 200, 300, 500, 700};
    std::array<std::int64_t, 37> bounds{};
    for (std::size_t i = 0; i < bounds.size(); ++i)
      bounds[i] = i < kFirstDecade.size() ? kFirstDecade[i] : 10 * bounds[i - kFirstDecade.size()];
    return bounds;
  }();

  // The texts in these two are valid and short, as labels must be, so no series can come twice.
  struct PhaseKey {
    std::string model;
    std::string phase;
    // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm, about the 0 that this compares with.
    auto operator<=>(const PhaseKey&) const = default;
  };
  struct LayerKey {
    std::string id;
    std::string name;
    std::string type;
    std::string module;
    std::string time;
    // NOLINTNEXTLINE(modernize-use-nullptr): as above.
    auto operator<=>(const LayerKey&) const = default;
  };

  struct Layer {
    Nanos time{};
    std::uint64_t calls = 0;
  };
  struct Phase {
    std::array<std::uint64_t, kBounds.size() + 1> buckets{};  // Each has only its own runs.
    Nanos latency{};
    std::uint64_t failed_runs = 0;
    std::optional<std::uint64_t> tokens;
    std::optional<Nanos> preempted;
    std::map<LayerKey, Layer> layers;
    bool pools_layers = false;  // It stands for many models.
    Nanos last_seen{};
  };

  // Counts the profile's whole runs.
  Status Add(const Profile& profile);
  void AddFailure(const Profile& profile, const Run& run) { ++PhaseOf(profile, run).failed_runs; }

  const std::map<PhaseKey, Phase>& phases() const { return phases_; }

 private:
  Phase& PhaseOf(const Profile& profile, const Run& run);
  void AddRows(const std::vector<Row>& rows, const Graph& graph, Phase& phase);

  std::map<PhaseKey, Phase> phases_;
  std::size_t layers_ = 0;
};

}  // namespace opline::live
