#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "analysis/preemption/contention.h"
#include "analysis/rows.h"
#include "analysis/slow_runs/suspects.h"

namespace opline {

// Why a run took longer than typical ones. docs/production.md gives the method.
struct SlowRun {
  enum Cause {
    kInputs,
    kThrottling,
    kOverlap,
    kPreemption,
    kLayers,
    kAllLayers,
    kOutsideSteps,
    kCauses
  };

  struct SlowRow {
    std::string id;
    std::string title;
    double usual_ns;
    double extra_ns;
  };
  struct Dimension {
    std::string name;
    std::int64_t size;
    std::int64_t usual;
  };

  Cause cause() const {
    return static_cast<Cause>(std::ranges::max_element(extra_ns) - extra_ns.begin());
  }

  RunId run = kNoRun;
  bool is_snapshots = false;  // The snapshot was taken for it.
  double usual_ns = 0;
  std::array<double, kCauses> extra_ns{};  // With `usual_ns`, they add up to its latency.
  std::vector<SlowRow> rows{};             // Those that kLayers is about, the worst first.
  std::vector<Dimension> dimensions{};     // Those that exceed a typical run's.
  // How many other runs were under way, on average.
  double overlapping = 0;
  double usual_overlapping = 0;
};

// Compares the slowest runs of each selection with typical ones.
class SlowRunFinder {
 public:
  SlowRunFinder(const Profile& profile, const Selections& selections);

  void Add(const Window& window);
  // `rows` are by layer.
  std::vector<SlowRun> Of(const Selection& selection, const Contention& contention,
                          const std::vector<Row>& rows) const;

 private:
  // What is learnt of a suspect or a peer.
  struct Probe {
    IdMap<StepId, double> step_ns;  // Without preemption, where its place is known.
    double others_ns = 0;           // For which other runs were under way, summed.
    double others_working_ns = 0;   // The part of that in which they were on a processor.
    double others_ahead_ns = 0;     // The part of it of those that ended first.
  };
  class Inquiry;

  void MeasureOverlap();
  void Charge(Probe& probe, StepId id, Nanos time) const;

  const Profile& profile_;
  bool has_kernels_;
  std::vector<std::vector<SuspectRun>> suspects_;  // Of each selection.
  IdMap<RunId, Probe> probes_;
};

}  // namespace opline
