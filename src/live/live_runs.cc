#include "live/live_runs.h"

#include "link/phases.h"

namespace opline::live {

Status LiveRuns::Receive() {
  return follower_.Read([&](const format::History::Change& change) { recording_.Apply(change); });
}

Status LiveRuns::CatchUp() {
  return follower_.CatchUp(
      [&](const format::History::Change& change) { recording_.Apply(change); });
}

// By the clock rather than by the last flush, so that two scrapes a second apart differ by exactly
// a second's runs.
std::vector<replay::EndedRun> LiveRuns::TakeDue() {
  constexpr Nanos kLeastLag = std::chrono::seconds(1);
  const Nanos flushed = recording_.history().flushed_at();
  taken_until_ = follower_.state() == Follower::State::kRunning
                     ? std::min(MonotonicNow() - kLag, flushed - kLeastLag)
                     : flushed;
  return recording_.TakeRunsEndedBy(follower_.state() == Follower::State::kEnded ? Nanos::max()
                                                                                 : taken_until_);
}

Result<replay::LiveRecording::Excerpt> LiveRuns::Read(std::span<const replay::EndedRun> runs) {
  OPLINE_LET(excerpt, recording_.Read(runs));
  Profile& profile = *excerpt.profile;
  // To the linkers, marks mean that a runner made the runs.
  profile.marks_warmup = false;
  if (excerpt.is_described_anew) {
    if (const Status linked = link_(profile); !linked) {
      recording_.ForgetLinks();
      return linked.error();
    }
    names_.Apply(recording_.ModelCopies(), profile);
  } else {
    IdVector<ModelId, const Graph*> graphs;
    for (const Model& model : profile.models) graphs.Add(&model.graph);
    link::DeclarePhases(profile, graphs);
  }
  profile.marks_warmup = true;
  return std::move(excerpt);
}

}  // namespace opline::live
