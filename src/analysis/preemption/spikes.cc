#include "analysis/preemption/spikes.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>

#include "analysis/statistics.h"
#include "base/id_map.h"

namespace opline {
namespace {

constexpr double kSpikeFactor = 1.33;
// A worker that joins late slows a step by any amount, so there the limit is nearer.
constexpr double kTeamSpikeFactor = 1.15, kLeastTeamSpikeNs = 5000;
// With fewer, a slow one may as well be the step's own.
constexpr std::uint32_t kFewestSamples = 4;
constexpr double kQuietRate = 0.05;
constexpr int kFewestStruckSteps = 3;
// The chance that any step's stalls are taken for its own.
constexpr double kSpikeRisk = 0.02;

}  // namespace

Spikes::Spikes(std::span<const StepSample> samples, std::span<const std::uint32_t> likes)
    : Spikes(samples, likes, false) {
  JudgeByRate();
}

Spikes Spikes::OfTeam(std::span<const StepSample> samples, std::span<const std::uint32_t> likes,
                      const std::function<bool(StepId)>& is_serial) {
  Spikes spikes(samples, likes, true);
  spikes.JudgeByInflation(is_serial);
  return spikes;
}

Spikes::Spikes(std::span<const StepSample> samples, std::span<const std::uint32_t> likes,
               bool is_team)
    : samples_(samples), like_of_(likes), is_team_(is_team) {
  FindUsualTimes();
  CountSpikes();
}

// While a team's caller is away the others go on, so what is left of its time may be too short.
bool Spikes::IsWitness(const StepSample& sample) const {
  return !is_team_ || sample.net > 0.99 * sample.measured;
}

void Spikes::FindUsualTimes() {
  IdMap<StepId, std::uint32_t> positions;
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    const StepSample& sample = samples_[i];
    if (like_of_[i] >= likes_.size()) likes_.resize(like_of_[i] + 1);
    Like& like = likes_[like_of_[i]];
    if (like.count++ == 0) like.step = positions.Get(sample.step, [&] { return positions.size(); });
    if (IsWitness(sample)) like.least = std::min(like.least, sample.net);
    like.most = std::max(like.most, sample.net);
  }
  steps_.resize(positions.size());
  for (Like& like : likes_)
    like.limit = is_team_ ? std::max(like.least * kTeamSpikeFactor, like.least + kLeastTeamSpikeNs)
                          : std::max(like.least * kSpikeFactor, like.least + kLeastNs);
  std::vector<std::uint32_t> counts(likes_.size());
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    Like& like = likes_[like_of_[i]];
    if (IsWitness(samples_[i]) && samples_[i].net <= like.limit)
      like.usual += (samples_[i].net - like.usual) / ++counts[like_of_[i]];
  }
}

void Spikes::CountSpikes() {
  std::uint32_t last_run = UINT32_MAX;
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    const StepSample& sample = samples_[i];
    const Like& like = likes_[like_of_[i]];
    StepSpikes& step = steps_[like.step];
    const double excess = sample.net > like.limit ? sample.net - like.usual : 0;
    step.id = sample.step;
    step.base += sample.net - excess;
    if (excess == 0) continue;
    step.excess += excess;
    step.squares += excess * excess;
    step.largest = std::max(step.largest, excess);
    step.has_few_samples = step.has_few_samples || like.count < kFewestSamples;
    ++step.spikes;
    if (std::exchange(step.last_run, sample.run) != sample.run) ++step.runs_with_spikes;
    if (std::exchange(last_run, sample.run) != sample.run) ++runs_with_spikes_;
  }
}

// Even its fastest sample may hold a stall, and it is as unsteady as that would make it.
bool Spikes::IsLong(const Like& like) const {
  return like.least > stall_ns_ && like.most - like.least > stall_ns_ / 2;
}

void Spikes::JudgeByRate() {
  std::vector<double> sizes;
  double all_base = 0;
  for (const StepSpikes& step : steps_) {
    if (step.spikes > 0) sizes.push_back(step.squares / step.excess);
    all_base += step.base;
  }
  if (sizes.empty()) return;
  std::ranges::sort(sizes);
  stall_ns_ = sizes[(sizes.size() - 1) / 2];
  for (const Like& like : likes_)
    steps_[like.step].may_hide_stalls = steps_[like.step].may_hide_stalls || IsLong(like);

  // One stall may be of any length.
  const auto stalls_in = [&](const StepSpikes& step) {
    return step.spikes == 0 ? 0 : 1 + (step.excess - step.largest) / stall_ns_;
  };
  std::vector<StepSpikes*> suspects;
  for (StepSpikes& step : steps_) {
    step.varies = true;
    if (step.spikes < 2 || step.runs_with_spikes < 0.9 * runs_with_spikes_)
      suspects.push_back(&step);
  }
  // From the calmest on, each is cleared that fits those cleared before it.
  std::ranges::stable_sort(suspects, {}, [&](const StepSpikes* step) {
    return (step->excess - step->largest) / std::max(step->base, 1.0);
  });
  double stalls = 0, base = 0, excess = 0, largest = 0;
  int struck = 0;
  const auto clear = [&](StepSpikes* step) {
    const double own = stalls_in(*step), share = step->base / std::max(step->base + base, 1.0);
    if (step->spikes > 1 &&
        boost::math::ibeta(own, stalls + 1, share) < kSpikeRisk * step->base / all_base)
      return false;
    step->varies = false;
    if (step->may_hide_stalls) return true;
    stalls += own, base += step->base, excess += step->excess;
    largest = std::max(largest, step->largest);
    struck += step->spikes > 0 ? 1 : 0;
    return true;
  };
  constexpr int kMostRounds = 4;
  for (int round = 0; round < kMostRounds && std::erase_if(suspects, clear) > 0; ++round) {
  }
  if (struck >= kFewestStruckSteps) rate_ = (excess - largest) / std::max(base, 1.0);
  for (StepSpikes& step : steps_)
    step.varies = step.varies || (step.has_few_samples && rate_ < kQuietRate);
}

// Steps on one thread suffer less than those on several, so no common rate holds. A step varies by
// itself if it is slowed far more than the costly ones are as a rule. But a short step that
// waits for an absent worker is slowed like that too, so there its spikes must outlast a stall.
void Spikes::JudgeByInflation(const std::function<bool(StepId)>& is_serial) {
  constexpr double kLeastOwnInflation = 3, kFarMore = 2;
  const auto inflation = [](const StepSpikes& step) {
    return 1 + (step.excess - step.largest) / std::max(step.base, 1.0);
  };
  std::vector<StepSpikes> ranked = steps_;
  std::ranges::sort(ranked, {}, inflation);
  double rest = 0;
  for (const StepSpikes& step : ranked) rest += step.base / 2;
  for (const StepSpikes& step : ranked) {
    if (rest <= 0) break;
    rate_ = inflation(step) - 1;
    rest -= step.base;
  }
  double squares = 0, excess = 0;
  for (StepSpikes& step : steps_) {
    step.varies = inflation(step) > std::max(kLeastOwnInflation, kFarMore * (1 + rate_));
    if (!step.varies) squares += step.squares, excess += step.excess;
  }
  // The scheduler's slices are a few milliseconds, even if no other step shows one.
  constexpr double kShortestStallNs = 3e6, kMostStallsInARow = 3;
  const double stall_ns = std::max(squares / std::max(excess, 1.0), kShortestStallNs);
  for (StepSpikes& step : steps_) {
    if (step.varies && !is_serial(step.id))
      step.varies = step.squares / step.excess > kMostStallsInARow * stall_ns;
  }
}

bool Spikes::IsDisturbed(std::size_t i) const {
  const Like& like = likes_[like_of_[i]];
  return !VariesByItself(i) && std::isfinite(like.least) &&
         (samples_[i].net > like.limit || !IsWitness(samples_[i]));
}

bool Spikes::MayHide(std::size_t i, double stall_ns) const {
  const Like& like = likes_[like_of_[i]];
  return samples_[i].net > stall_ns / 2 &&
         (VariesByItself(i) || like.count < kFewestSamples || like.least > stall_ns);
}

double Spikes::Inflation(std::size_t i) const {
  const Like& like = likes_[like_of_[i]];
  const StepSpikes& step = steps_[like.step];
  // It lasts longer than a stall and the usual time between two.
  if (!is_team_ && IsLong(like) && like.least > stall_ns_ * (1 + 1 / rate_)) return 1 + rate_;
  // Its caller's own stalls are out already, and its workers had theirs meanwhile.
  if (!IsWitness(samples_[i])) return 1;
  return step.varies ? 1 + std::min(rate_, step.excess / std::max(step.base, 1.0)) : 1;
}

void LevelAtQuantile(std::span<StepSample> samples, std::span<const std::uint32_t> likes,
                     double quantile) {
  constexpr double kUsual = 0.65, kFarAbove = 2.5;
  std::vector<std::vector<double>> times(std::ranges::max(likes) + 1);
  for (std::size_t i = 0; i < samples.size(); ++i) times[likes[i]].push_back(samples[i].net);
  std::vector<double> levels;
  levels.reserve(times.size());
  for (std::vector<double>& like : times) {
    const double limit = kFarAbove * Quantile(like, kUsual);
    std::erase_if(like, [&](double time) { return time > limit; });
    levels.push_back(Quantile(std::move(like), quantile));
  }
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i].net = levels[likes[i]];
}

}  // namespace opline
