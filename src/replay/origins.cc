#include "replay/origins.h"

#include <algorithm>

namespace opline::replay {
namespace {

// A process numbers its tokens in turn, so each slot is taken again after so many.
std::size_t SlotOfToken(format::SourceId source, std::uint32_t token) {
  constexpr std::uint32_t kRecentTokens = 1 << 17, kBetweenSources = 7919;
  return (token + (source - 1) * kBetweenSources) % kRecentTokens;
}

}  // namespace

Origins::Origins(Reading& reading) : reading_(reading) {
  for (const auto& [key, token] : reading.hindsight.late_tokens) late_[key].token = token;
}

void Origins::AddToken(format::SourceId source, std::uint32_t token, const Token& taken) {
  if (token == 0) return;
  const std::uint64_t key = SourceKey(source, token);
  if (const auto found = late_.empty() ? late_.end() : late_.find(key); found != late_.end()) {
    LateToken& late = found->second;
    // By the clocks of two threads, it may have been used before it was taken.
    if (Survey* survey = learning()) {
      survey->hindsight.late_tokens[key] = taken;
      if (late.was_sought) survey->is_worth_repeating = true;
    }
    const bool was_launched = late.token && !late.token->awaits_launch;
    late.token = taken;
    late.token->awaits_launch = taken.awaits_launch && !was_launched;
    return;
  }
  const std::size_t position = SlotOfToken(source, token);
  if (position >= recent_.size()) recent_.resize(position + 1);
  Slot& slot = recent_[position];
  has_forgotten_ = has_forgotten_ || slot.key != 0;
  if (slot.token.awaits_launch) LoseLaunch(slot.token);
  slot = {key, taken};
}

Token* Origins::FindToken(format::SourceId source, std::uint32_t token) {
  const std::uint64_t key = SourceKey(source, token);
  const std::size_t position = SlotOfToken(source, token);
  if (token == 0) return nullptr;
  if (position < recent_.size() && recent_[position].key == key) return &recent_[position].token;
  LateToken& late = late_[key];
  late.was_sought = true;
  if (late.token) return &*late.token;
  Survey* const survey = learning();
  if (survey != nullptr && has_forgotten_ && survey->hindsight.late_tokens.try_emplace(key).second)
    survey->is_worth_repeating = true;
  return nullptr;
}

Origin Origins::OfToken(format::SourceId source, std::uint32_t token, Nanos time) {
  const Token* found = FindToken(source, token);
  return found != nullptr ? found->origin : Origin{.time = time, .is_lost = true};
}

Origin Origins::OfThread(format::SourceId source, std::uint32_t thread, Place place, Nanos time) {
  const Profile& profile = reading_.profile;
  const std::uint64_t key = SourceKey(source, thread);
  if (!place.step && reading_.is_first_survey()) {
    last_outside_steps_[key] = time;
  } else if (const auto* stints = place.step ? nullptr : reading_.hindsight.stints.Find(key)) {
    const std::size_t position =
        stints->PartitionPoint([&](const Stint& stint) { return stint.end < time; });
    if (position < stints->size() && (*stints)[position].begin <= time) {
      const Place job = (*stints)[position].job;
      if (job.step && !profile.steps[*job.step].stand_in) place = job;
      if (place.run == kNoRun) place.run = job.run;
    }
  }
  if (place.step && place.run == kNoRun)
    place.run = reading_.RunAround({ProcessId{source}, profile.steps[*place.step].model}, time);
  return {place, time};
}

void Origins::AddWorker(format::SourceId source, const Worker& worker, const Place& job) {
  if (!reading_.is_first_survey()) return;
  const std::uint64_t key = SourceKey(source, worker.thread);
  const Nanos* last = last_outside_steps_.Find(key);
  if (last == nullptr || *last < worker.begin) return;
  reading_.survey->hindsight.stints.Get(key, [&] { return SpillList<Stint>(stint_store_); })
      .push_back({worker.begin, worker.end(), job});
  reading_.survey->is_worth_repeating = true;
}

void Origins::LoseLaunch(const Token& token) {
  ++lost_launches_;
  if (reading_.survey != nullptr && token.origin.place.run != kNoRun)
    reading_.survey->profile.runs[token.origin.place.run].lacks_kernels = true;
}

std::size_t Origins::LoseLaunchesAwaited() {
  for (const Slot& slot : recent_) {
    if (slot.token.awaits_launch) LoseLaunch(slot.token);
  }
  for (const auto& [key, late] : late_) {
    if (late.token && late.token->awaits_launch) LoseLaunch(*late.token);
  }
  return lost_launches_;
}

}  // namespace opline::replay
