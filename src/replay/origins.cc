#include "replay/origins.h"

#include "replay/catalog.h"

namespace opline {

void Origins::AddToken(std::uint32_t token, const Origin& origin) {
  tokens_.insert_or_assign(SourceKey(origin.source, token), origin);
}

void Origins::AddWorker(const Worker& worker, const Origin& job) {
  stints_[SourceKey(job.source, worker.thread)][worker.begin] = {worker.begin + worker.duration,
                                                                 job};
}

const Origin* Origins::FindToken(format::SourceId source, std::uint32_t token) const {
  const auto found = tokens_.find(SourceKey(source, token));
  return found == tokens_.end() ? nullptr : &found->second;
}

Origin Origins::Resolve(Origin origin) const {
  constexpr int kMostHops = 1024;
  for (int hops = 0; origin.token != 0 && hops < kMostHops; ++hops) {
    const Origin* earlier = FindToken(origin.source, origin.token);
    if (earlier == nullptr) return origin;
    origin = *earlier;
  }
  Place& place = origin.place;
  const auto stints = stints_.find(SourceKey(origin.source, origin.thread));
  if (!place.step && stints != stints_.end()) {
    auto stint = stints->second.upper_bound(origin.time);
    if (stint != stints->second.begin() && origin.time <= (--stint)->second.end) {
      const Place& job = stint->second.job.place;
      if (job.step && !profile_.steps[*job.step].stand_in) place = job;
      if (place.run == kNoRun) place.run = job.run;
    }
  }
  if (place.step && place.run == kNoRun)
    place.run = timeline_.RunAround(profile_.steps[*place.step].model, origin.time, origin.time);
  return origin;
}

}  // namespace opline
