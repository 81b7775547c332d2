#include "analysis/slow_runs/slow_runs.h"

#include <algorithm>

#include "analysis/dimensions.h"
#include "profile/snapshot.h"

namespace opline {
namespace {

double Amount(Nanos time) { return static_cast<double>(time.count()); }

// A process's load is read four times a second, and a run is given the mean. All that happened in
// that stretch may have fallen in the run.
double AtMostIn(const Run& run, float Scheduling::Load::*processors) {
  constexpr Nanos kLoadPeriod = std::chrono::milliseconds(250);
  return run.scheduling.load.value_or(Scheduling::Load()).*processors *
         Amount(std::max(run.duration, kLoadPeriod));
}

// Those that slowed down far more than most, if they account for most of the extra time.
std::vector<SlowRun::SlowRow> Culprits(std::vector<SlowRun::SlowRow> rows) {
  constexpr double kFarMore = 1.5, kLeastShare = 0.02;
  const auto ratio = [](const SlowRun::SlowRow& row) {
    return 1 + row.extra_ns / std::max(row.usual_ns, 1.0);
  };
  std::vector<double> ratios;
  double extra = 0;
  for (const SlowRun::SlowRow& row : rows) {
    if (row.usual_ns > 0) ratios.push_back(ratio(row));
    extra += std::max(row.extra_ns, 0.0);
  }
  std::ranges::sort(ratios);
  const double common = ratios.size() < 2 ? 1 : std::max(ratios[(ratios.size() - 1) / 2], 1.0);
  std::erase_if(rows, [&](const SlowRun::SlowRow& row) { return ratio(row) < kFarMore * common; });
  double theirs = 0;
  for (const SlowRun::SlowRow& row : rows) theirs += row.extra_ns;
  if (theirs <= extra / 2) return {};
  std::ranges::stable_sort(rows, std::greater<>(), &SlowRun::SlowRow::extra_ns);
  const double least = std::min(kLeastShare * extra, rows.front().extra_ns);
  std::erase_if(rows, [&](const SlowRun::SlowRow& row) { return row.extra_ns < least; });
  return rows;
}

std::optional<SlowRun::Dimension> LargestDimension(const Profile& profile, const Run& run,
                                                   const Run& usual) {
  Dimensions dimensions(profile);
  std::optional<SlowRun::Dimension> largest;
  double most = 1;
  for (const std::string& name : dimensions.NamesIn(run)) {
    const auto size = dimensions.SizeIn(run, name), typical = dimensions.SizeIn(usual, name);
    if (!size || !typical) continue;
    const double ratio = static_cast<double>(*size) / std::max(static_cast<double>(*typical), 1.0);
    if (ratio <= most) continue;
    most = ratio;
    largest = {name, *size, *typical};
    // A prompt's length counts for more than its context's.
    if (name == kTokensDimension) break;
  }
  return largest;
}

}  // namespace

// Hands out one run's extra time to the causes, first to those that were measured.
class SlowRunFinder::Inquiry {
 public:
  Inquiry(const SlowRunFinder& finder, const SuspectRun& suspect, const Contention& contention)
      : finder_(finder),
        profile_(finder.profile_),
        suspect_(suspect),
        contention_(contention),
        run_(profile_.runs[suspect.run]),
        slow_{suspect.run, run_.begin == SlowRunBegin(profile_)} {}

  SlowRun Explain(const std::vector<Row>& rows, const Graph& graph) && {
    const double latency = Amount(run_.latency());
    const double own_wait = std::max(
        MoreThanPeers([&](RunId id) { return Amount(profile_.runs[id].scheduling.preempted()); }),
        0.0);
    // No layer's work grows faster than the square of its input.
    const double at_its_size = suspect_.peers_ns * suspect_.times_larger * suspect_.times_larger;
    const double expected =
        std::min({at_its_size, std::max(latency - own_wait, suspect_.peers_ns), latency});
    slow_.usual_ns = std::min(expected, suspect_.median_ns);
    slow_.dimension = LargestDimension(profile_, run_, profile_.runs[suspect_.median_run]);
    if (!slow_.dimension) slow_.usual_ns = std::min(suspect_.peers_ns, suspect_.median_ns);
    left_ = latency - slow_.usual_ns;
    if (slow_.dimension) Give(SlowRun::kInputs, expected - slow_.usual_ns);

    Give(SlowRun::kPreemption, own_wait);
    if (contention_.has_team) AddWaitOfWorkers();
    const double waited = slow_.extra_ns[SlowRun::kPreemption];
    if (waited > 0 && AtMostIn(run_, &Scheduling::Load::throttled) > waited / 3)
      Move(SlowRun::kPreemption, SlowRun::kThrottling, waited);

    ShareAmongSteps(rows, graph, (latency - waited - left_) / std::max(suspect_.peers_ns, 1.0),
                    std::max(own_wait - Amount(run_.scheduling.placed), 0.0));
    BlameOtherRuns();
    if (slow_.extra_ns[SlowRun::kLayers] < (latency - slow_.usual_ns) / 10) slow_.rows.clear();
    return std::move(slow_);
  }

 private:
  const Probe& ProbeOf(RunId id) const { return *finder_.probes_.Find(id); }

  double MeanOfPeers(const auto& measure) const {
    double sum = 0;
    for (const RunId peer : suspect_.peers) sum += measure(peer);
    return sum / static_cast<double>(suspect_.peers.size());
  }
  double MoreThanPeers(const auto& measure) const {
    return measure(suspect_.run) - MeanOfPeers(measure);
  }

  void Give(SlowRun::Cause cause, double ns) {
    const double given = std::clamp(ns, 0.0, std::max(left_, 0.0));
    slow_.extra_ns[cause] += given;
    left_ -= given;
  }
  // Returns how much it moved.
  double Move(SlowRun::Cause from, SlowRun::Cause to, double most_ns) {
    const double moved = std::clamp(most_ns, 0.0, slow_.extra_ns[from]);
    slow_.extra_ns[from] -= moved;
    slow_.extra_ns[to] += moved;
    return moved;
  }

  void AddWaitOfWorkers() {
    const double waited = MoreThanPeers([&](RunId id) {
      Run as_long = profile_.runs[id];
      as_long.duration = run_.duration;
      return AtMostIn(as_long, &Scheduling::Load::others_waiting);
    });
    if (waited > left_ / 2) Give(SlowRun::kPreemption, waited);
  }

  // `scale` is how much longer its steps should take than its peers'. `unplaced_ns` of their time
  // is preemption.
  void ShareAmongSteps(const std::vector<Row>& rows, const Graph& graph, double scale,
                       double unplaced_ns) {
    std::vector<SlowRun::SlowRow> compared;
    double extra = -unplaced_ns;
    for (const Row& row : rows) {
      const auto time = [&](RunId id) {
        double sum = 0;
        for (const StepId step : row.steps) {
          if (const double* ns = ProbeOf(id).step_ns.Find(step)) sum += *ns;
        }
        return sum;
      };
      const double usual = scale * MeanOfPeers(time);
      compared.push_back({row.id, TitleOf(row, graph), usual, time(suspect_.run) - usual});
      extra += compared.back().extra_ns;
    }
    slow_.rows = Culprits(std::move(compared));
    Give(slow_.rows.empty() ? SlowRun::kAllLayers : SlowRun::kLayers, extra);
    Give(SlowRun::kOutsideSteps, left_);
  }

  // Other runs can have cost it no more than the time that they took meanwhile.
  void BlameOtherRuns() {
    constexpr double kLeastMoreRuns = 0.5;
    const auto overlapping = [&](RunId id) {
      return ProbeOf(id).others_ns / std::max(Amount(profile_.runs[id].latency()), 1.0);
    };
    slow_.overlapping = overlapping(suspect_.run);
    slow_.usual_overlapping = MeanOfPeers(overlapping);
    if (slow_.overlapping < slow_.usual_overlapping + kLeastMoreRuns) return;
    double work = MoreThanPeers([&](RunId id) { return ProbeOf(id).others_working_ns; });
    double ahead = MoreThanPeers([&](RunId id) { return ProbeOf(id).others_ahead_ns; });
    const double slept =
        MoreThanPeers([&](RunId id) { return Amount(profile_.runs[id].scheduling.asleep); });
    // It waited in a queue, or a layer slept on something that they held.
    ahead -= Move(SlowRun::kOutsideSteps, SlowRun::kOverlap, ahead);
    Move(SlowRun::kLayers, SlowRun::kOverlap, std::min(ahead, slept));
    // It shared processors and memory with them.
    work -= Move(SlowRun::kPreemption, SlowRun::kOverlap, work);
    Move(SlowRun::kAllLayers, SlowRun::kOverlap, work);
  }

  const SlowRunFinder& finder_;
  const Profile& profile_;
  const SuspectRun& suspect_;
  const Contention& contention_;
  const Run run_;
  SlowRun slow_;
  double left_ = 0;  // Of its extra time.
};

SlowRunFinder::SlowRunFinder(const Profile& profile, const Selections& selections)
    : profile_(profile), has_kernels_(selections.census.kernels > 0) {
  for (const Selection& selection : selections.list) {
    for (const SuspectRun& suspect : suspects_.emplace_back(FindSuspectRuns(profile, selection))) {
      probes_[suspect.run];
      for (const RunId peer : suspect.peers) probes_[peer];
    }
  }
  if (!probes_.empty()) MeasureOverlap();
}

void SlowRunFinder::MeasureOverlap() {
  struct Stretch {
    Nanos begin;
    Nanos end;
    RunId run;
    Nanos latest_end{};  // Of it and those before it.
  };
  std::vector<Stretch> stretches;
  for (const auto& [id, probe] : probes_) {
    const Run& run = profile_.runs[id];
    stretches.push_back({run.begin, run.begin + run.latency(), id});
  }
  std::ranges::sort(stretches, {}, &Stretch::begin);
  Nanos latest = Nanos::min();
  for (Stretch& stretch : stretches) stretch.latest_end = latest = std::max(latest, stretch.end);
  for (const RunId id : profile_.runs.ids()) {
    const Run& other = profile_.runs[id];
    if (!other.has_ended || other.is_nested || other.latency() <= Nanos(0)) continue;
    const Nanos end = other.begin + other.latency();
    const Nanos idle = other.scheduling.preempted() + other.scheduling.asleep;
    const double working = std::max(1 - Amount(idle) / Amount(other.latency()), 0.0);
    for (auto stretch = std::ranges::upper_bound(stretches, other.begin, {}, &Stretch::latest_end);
         stretch != stretches.end() && stretch->begin < end; ++stretch) {
      const double shared =
          Amount(std::min(end, stretch->end) - std::max(other.begin, stretch->begin));
      if (stretch->run == id || shared <= 0) continue;
      Probe& probe = probes_[stretch->run];
      probe.others_ns += shared;
      probe.others_working_ns += shared * working;
      if (end < stretch->end) probe.others_ahead_ns += shared;
    }
  }
}

void SlowRunFinder::Charge(Probe& probe, StepId id, Nanos time) const {
  const Step& step = profile_.steps[id];
  probe.step_ns[step.stand_in ? step.parent.value_or(id) : id] += Amount(time);
}

void SlowRunFinder::Add(const Window& window) {
  if (probes_.empty()) return;
  RunId last = kNoRun;
  Probe* probe = nullptr;
  for (const Execution& execution : window.executions) {
    if (std::exchange(last, execution.run) != execution.run) probe = probes_.Find(last);
    // Where kernels are timed, waiting for them would count their time twice.
    if (probe == nullptr || (has_kernels_ && profile_.steps[execution.step].waits)) continue;
    Charge(*probe, execution.step,
           std::max(execution.self - Nanos(execution.preempted_ns), Nanos(0)));
  }
  for (const DeviceKernel& kernel : window.kernels) {
    if (Probe* owner = probes_.Find(kernel.place.run); owner != nullptr && kernel.place.step)
      Charge(*owner, *kernel.place.step, kernel.duration);
  }
}

std::vector<SlowRun> SlowRunFinder::Of(const Selection& selection, const Contention& contention,
                                       const std::vector<Row>& rows) const {
  std::vector<SlowRun> slow;
  for (const SuspectRun& suspect : suspects_[selection.index]) {
    const Graph& graph = profile_.models[profile_.runs[suspect.run].model].graph;
    slow.push_back(Inquiry(*this, suspect, contention).Explain(rows, graph));
  }
  return slow;
}

}  // namespace opline
