#pragma once

#include "replay/replayer.h"

namespace opline::replay {

// Finds the profile's runs, its census and what later readings have to know. It reads the events
// once, unless some work could be placed only with what that found.
Result<EventFaults> SurveyEvents(const RecordedEvents& events, Catalog& catalog, Profile& profile,
                                 Hindsight& hindsight);

// Surveyed events, for a profile to read again.
class RecordedSource final : public EventSource {
 public:
  RecordedSource(RecordedEvents events, const Catalog& catalog, Hindsight hindsight)
      : events_(std::move(events)), catalog_(catalog.Settled()), hindsight_(std::move(hindsight)) {}

  Status Replay(const Profile& profile, const OnWindow& on_window) const override;

 private:
  RecordedEvents events_;
  Catalog catalog_;
  Hindsight hindsight_;
};

}  // namespace opline::replay
