#include "replay/survey.h"

namespace opline::replay {

Result<EventFaults> SurveyEvents(const RecordedEvents& events, Catalog& catalog, Profile& profile,
                                 Hindsight& hindsight) {
  constexpr int kMostSurveys = 3;
  for (int count = 1;; ++count) {
    Survey survey{profile, hindsight, count == 1, count == kMostSurveys};
    Reading reading(profile, catalog, hindsight, &survey);
    profile.source_census = {};
    OPLINE_LET(left, ReadEvents(events, reading, [&](const Window& window) {
                 profile.source_census.Add(window);
                 return Status();
               }));
    bool needs_index = false;
    for (const Run& run : profile.runs) {
      if (run.begin <= survey.last_unplaced && run.end() >= survey.first_unplaced)
        needs_index = true;
    }
    if ((!needs_index && !survey.is_worth_repeating) || survey.is_last) {
      hindsight.last_use.GrowTo(profile.runs.size());
      return std::move(left);
    }
    // The next survey finds the same faults again.
    for (Run& run : profile.runs) run.whole = run.has_ended && !run.has_failed;
    if (!hindsight.runs) hindsight.runs.emplace(profile, true);
  }
}

Status RecordedSource::Replay(const Profile& profile, const OnWindow& on_window) const {
  Catalog catalog = catalog_.ForReplayOf(profile);
  Reading reading(profile, catalog, hindsight_, nullptr);
  OPLINE_TRY(ReadEvents(events_, reading, on_window));
  return {};
}

}  // namespace opline::replay
