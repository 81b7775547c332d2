#include "profile/run_uses.h"

#include <algorithm>
#include <vector>

#include "base/id_map.h"
#include "profile/run_order.h"
#include "profile/run_size.h"
#include "profile/snapshot.h"

namespace opline {
namespace {

// Finds phases that strictly take turns, such as forward and backward. Each has a cold first run.
class Turns {
 public:
  void Add(NameId phase) {
    constexpr std::size_t kMostPhases = 8;
    const bool is_new = std::find(phases_.begin(), phases_.end(), phase) == phases_.end();
    if (runs_ == phases_.size() && is_new && phases_.size() < kMostPhases) phases_.push_back(phase);
    is_strict_ = is_strict_ && phases_[runs_ % phases_.size()] == phase;
    ++runs_;
  }
  std::size_t RunsPerRound() const {
    return is_strict_ && runs_ > phases_.size() ? phases_.size() : 1;
  }

 private:
  std::vector<NameId> phases_;
  std::size_t runs_ = 0;
  bool is_strict_ = true;
};

// Each process warms a model up for itself.
struct Sequence {
  // How many of its first rounds to leave out, or empty to go by their marks.
  std::optional<std::size_t> WarmupIn(const Profile& profile) const {
    if (profile.marks_warmup || has_marks) return std::nullopt;
    return runs >= 3 * turns.RunsPerRound() && repeats_first ? 1 : 0;
  }

  Run first;
  Turns turns;
  std::size_t runs = 0;
  bool has_marks = false;
  bool repeats_first = false;  // A prompt is no warm-up, unless the same is done again.
  std::size_t classified = 0;
};

std::uint64_t SequenceOf(const Run& run) {
  return static_cast<std::uint64_t>(run.process) << 32 | static_cast<std::uint32_t>(run.model);
}

}  // namespace

RunUses ClassifyRuns(const Profile& profile, std::optional<std::size_t> warmup) {
  IdMap<std::uint64_t, Sequence> sequences;
  ForEachRunByTime(profile, [&](RunId /*id*/, const Run& run) {
    if (run.mark == Run::Mark::kSetup) return;
    Sequence& sequence = sequences[SequenceOf(run)];
    const Run& first = sequence.first;
    if (sequence.runs++ == 0) {
      sequence.first = run;
    } else if (first.phase == kNoName ||
               (run.phase == first.phase && run.inputs_key() == first.inputs_key() &&
                HaveAlikeItems(run, first))) {
      sequence.repeats_first = true;
    }
    sequence.turns.Add(run.phase);
    if (run.mark == Run::Mark::kWarmup) sequence.has_marks = true;
  });
  RunUses uses;
  // It may be the first that the snapshot has of its process.
  const std::optional<Nanos> slow_run = warmup ? std::nullopt : SlowRunBegin(profile);
  uses.GrowTo(profile.runs.size());
  ForEachRunByTime(profile, [&](RunId id, const Run& run) {
    if (run.mark == Run::Mark::kSetup) return;
    Sequence& sequence = sequences[SequenceOf(run)];
    const std::optional<std::size_t> first = warmup ? warmup : sequence.WarmupIn(profile);
    const std::size_t round = sequence.classified++ / sequence.turns.RunsPerRound();
    const bool is_warmup =
        run.begin != slow_run && (first ? round < *first : run.mark == Run::Mark::kWarmup);
    if (run.whole) uses[id] = is_warmup ? RunUse::kWarmup : RunUse::kCounted;
  });
  return uses;
}

}  // namespace opline
