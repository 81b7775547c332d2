#include "analysis/slow_runs/suspects.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>

#include "analysis/distribution.h"
#include "profile/snapshot.h"

namespace opline {
namespace {

constexpr std::size_t kFewestRuns = 10;  // In a phase, for any to be typical.
constexpr std::size_t kMostSuspects = 10;
constexpr std::size_t kMostPhasesSuspected = 8;
constexpr double kSlowOverMedian = 2;

double LatencyOf(const Run& run) { return static_cast<double>(run.latency().count()); }

// The logarithm of a measure that grows with a run's work.
class RunSizes {
 public:
  explicit RunSizes(const Profile& profile) : profile_(profile) {}

  double Of(const Run& run) {
    // A token of context costs far less than one that is being read.
    constexpr double kContextWeight = 1.0 / 256;
    if (run.items > 0) return std::log(run.items * (1 + kContextWeight * std::max(run.context, 0)));
    return by_inputs_.Get(run.inputs_key(), [&] {
      double elements = 1;
      for (const Input& input : profile_.InputsOf(run)) {
        if (input.type.shape)
          elements += static_cast<double>(ElementCount(*input.type.shape).value_or(0));
      }
      return std::log(elements);
    });
  }

 private:
  const Profile& profile_;
  IdMap<std::uint64_t, double> by_inputs_;
};

struct Candidate {
  RunId run;
  double size;
  double ns;
};

void ChoosePeers(double size, std::vector<Candidate> others, SuspectRun& suspect) {
  constexpr double kSameSize = 0.1;
  constexpr std::ptrdiff_t kFewestAlike = 3, kMostPeers = 16;
  std::erase_if(others, [&](const Candidate& one) { return one.run == suspect.run; });
  const auto distance = [&](const Candidate& one) { return std::abs(one.size - size); };
  const auto alike =
      std::ranges::count_if(others, [&](auto& one) { return distance(one) < kSameSize; });
  const auto kept = std::min(std::max(alike, kFewestAlike), std::ssize(others));
  std::ranges::nth_element(others, others.begin() + kept - 1, {}, distance);
  const double furthest = distance(others[static_cast<std::size_t>(kept - 1)]);
  std::erase_if(others, [&](const Candidate& one) { return distance(one) > furthest; });
  std::ranges::sort(others, {}, &Candidate::ns);
  const Candidate& middle = others[(others.size() - 1) / 2];
  suspect.peers_ns = middle.ns;
  if (alike < kFewestAlike) suspect.times_larger = std::max(std::exp(size - middle.size), 1.0);
  const auto count = std::clamp(std::ssize(others) / 2, std::ptrdiff_t{1}, kMostPeers);
  const auto first = others.begin() + (std::ssize(others) - count) / 2;
  for (const Candidate& peer : std::span(first, first + count)) suspect.peers.push_back(peer.run);
}

struct PhaseRuns {
  explicit PhaseRuns(bool keeps_each) : latencies(keeps_each) {}

  Distribution latencies;
  using Timed = std::pair<double, RunId>;
  std::priority_queue<Timed, std::vector<Timed>, std::greater<>> slowest;
  std::optional<RunId> wanted;  // By the snapshot.
};

std::vector<SuspectRun> SuspectsIn(const Profile& profile, PhaseRuns& phase) {
  const std::size_t count = phase.latencies.count();
  if (count < (phase.wanted ? 2 : kFewestRuns)) return {};
  const double median = phase.latencies.AtRank((count - 1) / 2);
  std::vector<SuspectRun> suspects;
  if (phase.wanted && LatencyOf(profile.runs[*phase.wanted]) > median)
    suspects.push_back({*phase.wanted, median});
  for (; count >= kFewestRuns && !phase.slowest.empty(); phase.slowest.pop()) {
    const auto [ns, run] = phase.slowest.top();
    if (median > 0 && ns >= kSlowOverMedian * median && run != phase.wanted)
      suspects.push_back({run, median});
  }
  return suspects;
}

// All the runs of a phase or, of very many, an even sample.
std::vector<Candidate> CandidatesIn(const Profile& profile, const Selection& selection,
                                    NameId phase, std::size_t count, RunSizes& sizes) {
  constexpr std::size_t kMostCandidates = 1 << 14;
  const std::size_t stride = (count / kMostCandidates) | 1;
  std::vector<Candidate> candidates;
  std::size_t seen = 0;
  for (const RunId id : selection.runs) {
    const Run& run = profile.runs[id];
    if (run.phase == phase && seen++ % stride == 0)
      candidates.push_back({id, sizes.Of(run), LatencyOf(run)});
  }
  return candidates;
}

}  // namespace

std::vector<SuspectRun> FindSuspectRuns(const Profile& profile, const Selection& selection) {
  const std::optional<Nanos> wanted = SlowRunBegin(profile);
  std::map<NameId, PhaseRuns> phases;
  for (const RunId id : selection.runs) {
    const Run& run = profile.runs[id];
    if (phases.size() == kMostPhasesSuspected && !phases.contains(run.phase)) continue;
    PhaseRuns& phase =
        phases.try_emplace(run.phase, CanKeepEach(profile, selection.runs.size())).first->second;
    phase.latencies.Add(run.latency());
    if (run.begin == wanted) phase.wanted = id;
    if (phase.slowest.size() == kMostSuspects && LatencyOf(run) <= phase.slowest.top().first)
      continue;
    phase.slowest.emplace(LatencyOf(run), id);
    if (phase.slowest.size() > kMostSuspects) phase.slowest.pop();
  }
  RunSizes sizes(profile);
  std::vector<SuspectRun> all;
  for (auto& [name, phase] : phases) {
    std::vector<SuspectRun> suspects = SuspectsIn(profile, phase);
    if (suspects.empty()) continue;
    const std::vector<Candidate> candidates =
        CandidatesIn(profile, selection, name, phase.latencies.count(), sizes);
    for (SuspectRun& suspect : suspects) {
      suspect.median_run = std::ranges::min_element(candidates, {}, [&](const Candidate& one) {
                             return std::abs(one.ns - suspect.median_ns);
                           })->run;
      ChoosePeers(sizes.Of(profile.runs[suspect.run]), candidates, suspect);
      all.push_back(std::move(suspect));
    }
  }
  std::ranges::stable_sort(all, std::greater<>(), [&](const SuspectRun& suspect) {
    const Run& run = profile.runs[suspect.run];
    return std::pair(run.begin == wanted, run.latency());
  });
  return all;
}

}  // namespace opline
