#include "analysis/slow_runs/slow_runs.h"

#include <fmt/core.h>
#include <algorithm>

#include "analysis/dimensions.h"
#include "analysis/row_keys.h"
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

// A row's time in the slow run, and in its peers.
struct ComparedRow {
  double extra_ns() const { return ns - usual_ns; }
  double ratio() const { return ns / std::max(usual_ns, 1.0); }

  const Row* row;
  double ns;
  double usual_ns;
};

// Those that slowed down far more than most, if they account for most of the extra time.
std::vector<ComparedRow> Culprits(std::vector<ComparedRow> rows) {
  constexpr double kFarMore = 1.5;
  std::vector<double> ratios;
  double extra = 0;
  for (const ComparedRow& row : rows) {
    if (row.usual_ns > 0) ratios.push_back(row.ratio());
    extra += std::max(row.extra_ns(), 0.0);
  }
  std::ranges::sort(ratios);
  const double common = ratios.size() < 2 ? 1 : std::max(ratios[(ratios.size() - 1) / 2], 1.0);
  std::erase_if(rows, [&](const ComparedRow& row) { return row.ratio() < kFarMore * common; });
  double theirs = 0;
  for (const ComparedRow& row : rows) theirs += row.extra_ns();
  return theirs > extra / 2 ? rows : std::vector<ComparedRow>();
}

// The worst first. Many small ones, as from a loop, stand as their module.
std::vector<SlowRun::SlowRow> Named(const Profile& profile, const Selection& selection,
                                    const std::vector<ComparedRow>& culprits) {
  constexpr double kLeastShare = 0.05;
  double least = 0;
  for (const ComparedRow& one : culprits) least += kLeastShare * one.extra_ns();
  const Graph& graph = profile.models[selection.model.value_or(ModelId())].graph;
  std::vector<SlowRun::SlowRow> named;
  std::map<std::pair<std::string, std::string>, std::vector<ComparedRow>> small;
  for (const ComparedRow& one : culprits) {
    if (one.extra_ns() >= least) {
      named.push_back({one.row->id, TitleOf(*one.row, graph), one.usual_ns, one.extra_ns()});
    } else {
      const Row module = GroupOf(profile, selection, *one.row, Grouping::kModule);
      small[{module.id, module.name}].push_back(one);
    }
  }
  for (const auto& [module, members] : small) {
    SlowRun::SlowRow& sum = named.emplace_back(SlowRun::SlowRow{
        module.first, fmt::format("{} ({} layers)", module.second, members.size()), 0, 0});
    if (members.size() == 1)
      sum.id = members.front().row->id, sum.title = TitleOf(*members.front().row, graph);
    for (const ComparedRow& one : members)
      sum.usual_ns += one.usual_ns, sum.extra_ns += one.extra_ns();
  }
  std::ranges::stable_sort(named, std::greater<>(), &SlowRun::SlowRow::extra_ns);
  if (!named.empty()) least = std::min(least, named.front().extra_ns / 2);
  std::erase_if(named, [&](const SlowRun::SlowRow& row) { return row.extra_ns < least; });
  return named;
}

std::vector<SlowRun::Dimension> LargerDimensions(const Profile& profile, const Run& run,
                                                 const Run& usual) {
  Dimensions dimensions(profile);
  std::vector<SlowRun::Dimension> larger;
  for (const std::string& name : dimensions.NamesIn(run)) {
    const std::int64_t size = dimensions.SizeIn(run, name).value_or(-1);
    const std::int64_t typical = dimensions.SizeIn(usual, name).value_or(-1);
    // One size comes under its symbol first, and then as an axis of each input.
    const bool is_repeated = std::ranges::any_of(larger, [&](const SlowRun::Dimension& one) {
      return one.size == size && one.usual == typical;
    });
    if (typical >= 0 && size > typical && !is_repeated) larger.push_back({name, size, typical});
  }
  // A language model's tokens and their context say it all.
  if (run.items > 0)
    std::erase_if(larger, [](const SlowRun::Dimension& one) {
      return one.name != kTokensDimension && one.name != kContextDimension;
    });
  return larger;
}

}  // namespace

// Hands out one run's extra time to the causes, first to those that were measured.
class SlowRunFinder::Inquiry {
 public:
  Inquiry(const SlowRunFinder& finder, const SuspectRun& suspect, const Selection& selection,
          const Contention& contention)
      : finder_(finder),
        profile_(finder.profile_),
        suspect_(suspect),
        selection_(selection),
        contention_(contention),
        run_(profile_.runs[suspect.run]),
        slow_{suspect.run, run_.begin == SlowRunBegin(profile_)} {}

  SlowRun Explain(const std::vector<Row>& rows) && {
    const double latency = Amount(run_.latency());
    std::vector<ComparedRow> compared = Compare(rows);
    slow_.dimensions = LargerDimensions(profile_, run_, profile_.runs[suspect_.median_run]);
    const double expected = std::min(
        slow_.dimensions.empty() ? suspect_.peers_ns : ExpectedAtItsSize(compared), latency);
    const double scale = expected / std::max(suspect_.peers_ns, 1.0);
    slow_.usual_ns = slow_.dimensions.empty() ? expected : std::min(expected, suspect_.median_ns);
    left_ = latency - slow_.usual_ns;
    Give(SlowRun::kInputs, expected - slow_.usual_ns);

    Give(SlowRun::kPreemption, Preempted(suspect_.run) - scale * PreemptedInPeers());
    const double unplaced = slow_.extra_ns[SlowRun::kPreemption] - Amount(run_.scheduling.placed);
    if (contention_.has_team) AddWaitOfWorkers();
    const double waited = slow_.extra_ns[SlowRun::kPreemption];
    if (waited > 0 && AtMostIn(run_, &Scheduling::Load::throttled) > waited / 3)
      Move(SlowRun::kPreemption, SlowRun::kThrottling, waited);

    double in_steps = -std::max(unplaced, 0.0);
    for (ComparedRow& row : compared) row.usual_ns *= scale, in_steps += row.extra_ns();
    slow_.rows = Named(profile_, selection_, Culprits(std::move(compared)));
    Give(slow_.rows.empty() ? SlowRun::kAllLayers : SlowRun::kLayers, in_steps);
    Give(SlowRun::kOutsideSteps, left_);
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

  double Preempted(RunId id) const { return Amount(profile_.runs[id].scheduling.preempted()); }
  double PreemptedInPeers() const {
    return MeanOfPeers([&](RunId id) { return Preempted(id); });
  }

  std::vector<ComparedRow> Compare(const std::vector<Row>& rows) const {
    std::vector<ComparedRow> compared;
    for (const Row& row : rows) {
      const auto time = [&](RunId id) {
        double sum = 0;
        for (const StepId step : row.steps) {
          if (const double* ns = ProbeOf(id).step_ns.Find(step)) sum += *ns;
        }
        return sum;
      };
      compared.push_back({&row, time(suspect_.run), MeanOfPeers(time)});
    }
    return compared;
  }

  // Without peers of its size, it is the run's own time, as far as a size can explain that: no
  // layer's work grows faster than the square of its input. It would be preempted as much as they.
  double ExpectedAtItsSize(const std::vector<ComparedRow>& rows) const {
    const double most = suspect_.times_larger * suspect_.times_larger;
    double working = Amount(run_.latency()) - Preempted(suspect_.run);
    for (const ComparedRow& row : rows) {
      // A larger input may take other kernels, which the peers never ran.
      if (row.usual_ns > 0) working -= std::max(row.ns - most * row.usual_ns, 0.0);
    }
    const double share_running =
        std::max(1 - PreemptedInPeers() / std::max(suspect_.peers_ns, 1.0), 0.05);
    return std::clamp(working / share_running, suspect_.peers_ns, most * suspect_.peers_ns);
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
    for (const auto cause : {SlowRun::kPreemption, SlowRun::kAllLayers, SlowRun::kOutsideSteps})
      work -= Move(cause, SlowRun::kOverlap, work);
  }

  const SlowRunFinder& finder_;
  const Profile& profile_;
  const SuspectRun& suspect_;
  const Selection& selection_;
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
  slow.reserve(suspects_[selection.index].size());
  for (const SuspectRun& suspect : suspects_[selection.index])
    slow.push_back(Inquiry(*this, suspect, selection, contention).Explain(rows));
  return slow;
}

}  // namespace opline
