#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "profile/details.h"

namespace opline {

// One execution of a step, in nanoseconds.
struct StepSample {
  StepId step{};
  std::uint32_t run = 0;
  double measured = 0;
  double net = 0;  // Less the preemption that has been taken out so far.
};

// Which samples took far longer than their like, and whether that was the machine's doing.
//
// Stalls strike steps at random, each in proportion to its time. So a step whose spikes are too
// many for the others' rate, or that has one in every run that has any, varies by itself.
class Spikes {
 public:
  // Less is no stall: the scheduler hands out far longer slices.
  static constexpr double kLeastNs = 250'000;

  // `likes` has a number for each sample, which is the same for those that should take equally
  // long.
  Spikes(std::span<const StepSample> samples, std::span<const std::uint32_t> likes);
  // The same for steps on several threads of a busy machine. There a step is slowed whenever a
  // worker is absent, and only the fastest of the samples that lost nothing show its own time.
  // `is_serial` tells the steps that are known to wait for no worker.
  static Spikes OfTeam(std::span<const StepSample> samples, std::span<const std::uint32_t> likes,
                       const std::function<bool(StepId)>& is_serial);

  // These take a sample's position.
  double Usual(std::size_t i) const { return likes_[like_of_[i]].usual; }
  bool VariesByItself(std::size_t i) const { return steps_[likes_[like_of_[i]].step].varies; }
  // It was held up, and `Usual` is what it would have taken.
  bool IsDisturbed(std::size_t i) const;
  // Whether a stall of this length could be in it without showing as a spike.
  bool MayHide(std::size_t i, double stall_ns) const;
  // By how much to divide a sample that may hide stalls, going by the rate at which they strike.
  double Inflation(std::size_t i) const;
  // Time lost in stalls, over the time without them.
  double rate() const { return rate_; }

 private:
  struct Like {
    std::uint32_t step = 0;  // A position in `steps_`.
    std::uint32_t count = 0;
    double least = INFINITY;
    double most = 0;
    double limit = INFINITY;  // Above it, a sample is a spike.
    double usual = 0;
  };
  struct StepSpikes {
    StepId id{};
    double base = 0;  // Its time without the spikes' excess.
    double excess = 0;
    double largest = 0;
    double squares = 0;
    std::uint32_t spikes = 0;
    std::uint32_t runs_with_spikes = 0;
    std::uint32_t last_run = UINT32_MAX;
    bool has_few_samples = false;
    bool may_hide_stalls = false;
    bool varies = false;
  };

  Spikes(std::span<const StepSample> samples, std::span<const std::uint32_t> likes, bool is_team);
  bool IsWitness(const StepSample& sample) const;
  bool IsLong(const Like& like) const;
  void FindUsualTimes();
  void CountSpikes();
  void JudgeByRate();
  void JudgeByInflation(const std::function<bool(StepId)>& is_serial);

  std::span<const StepSample> samples_;
  std::span<const std::uint32_t> like_of_;
  bool is_team_;
  std::vector<Like> likes_;
  std::vector<StepSpikes> steps_;
  std::uint32_t runs_with_spikes_ = 0;
  double stall_ns_ = INFINITY;  // The usual length of one.
  double rate_ = 0;
};

// Gives each sample this quantile of its like, their spikes left out. It is for runs that all have
// one input, where no step varies by itself.
void LevelAtQuantile(std::span<StepSample> samples, std::span<const std::uint32_t> likes,
                     double quantile);

}  // namespace opline
