#include "profile/run_uses.h"

#include "base/id_map.h"
#include "profile/run_order.h"
#include "profile/run_size.h"

namespace opline {
namespace {

// Each process warms a model up for itself.
struct Sequence {
  // How many of its first runs to leave out, or empty to go by their marks.
  std::optional<std::size_t> WarmupIn(const Profile& profile) const {
    if (profile.marks_warmup || has_marks) return std::nullopt;
    return runs >= 3 && repeats_first ? 1 : 0;
  }

  Run first;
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
    } else if (first.phase == kNoName || (run.phase == first.phase && run.inputs == first.inputs &&
                                          HaveAlikeItems(run, first))) {
      sequence.repeats_first = true;
    }
    if (run.mark == Run::Mark::kWarmup) sequence.has_marks = true;
  });
  RunUses uses;
  uses.GrowTo(profile.runs.size());
  ForEachRunByTime(profile, [&](RunId id, const Run& run) {
    if (run.mark == Run::Mark::kSetup) return;
    Sequence& sequence = sequences[SequenceOf(run)];
    const std::optional<std::size_t> first = warmup ? warmup : sequence.WarmupIn(profile);
    const bool is_warmup = first ? sequence.classified < *first : run.mark == Run::Mark::kWarmup;
    ++sequence.classified;
    if (run.whole) uses[id] = is_warmup ? RunUse::kWarmup : RunUse::kCounted;
  });
  return uses;
}

}  // namespace opline
