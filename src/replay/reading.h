#pragma once

#include "profile/lanes.h"
#include "replay/catalog.h"
#include "replay/hindsight.h"

namespace opline::replay {

// What a survey finds out, and may change.
struct Survey {
  Profile& profile;
  Hindsight& hindsight;
  bool is_first = false;
  bool is_last = false;  // It learns no more of tokens, so that a replay sees what it saw.
  // It could not place some work, and one more survey would.
  bool is_worth_repeating = false;
  // The times of the work whose run it could not look up, for want of an index.
  Nanos first_unplaced = Nanos::max();
  Nanos last_unplaced = Nanos::min();
};

// What the parts of one reading of a recording's events share.
class Reading {
 public:
  // Without a survey, the reading changes nothing.
  Reading(const Profile& read, Catalog& ids, const Hindsight& known, Survey* surveying)
      : profile(read), catalog(ids), hindsight(known), survey(surveying) {}

  bool is_first_survey() const { return survey != nullptr && survey->is_first; }

  // Null if there is none, which a survey takes note of.
  const RunIndex* IndexForWork(Nanos begin, Nanos end) const {
    if (hindsight.runs) return &*hindsight.runs;
    if (survey == nullptr) return nullptr;
    survey->first_unplaced = std::min(survey->first_unplaced, begin);
    survey->last_unplaced = std::max(survey->last_unplaced, end);
    return nullptr;
  }
  RunId RunAround(RunIndex::Owner owner, Nanos time) const {
    const RunIndex* index = IndexForWork(time, time);
    return index != nullptr ? index->RunAround(owner, time) : kNoRun;
  }

  // Puts something into the window.
  template <typename T>
  void Emit(std::vector<T> Window::*list, T item, RunId run) {
    (window.*list).push_back(std::move(item));
    NoteEmitted(run);
  }
  void NoteEmitted(RunId run) {
    ++in_window;
    if (run != in_use_ && run != kNoRun) Use(run);
  }
  // Keeps the run unfinished until another is used.
  void Use(RunId run) {
    if (const RunId earlier = std::exchange(in_use_, run); survey != nullptr && earlier != kNoRun) {
      survey->hindsight.last_use.GrowTo(profile.runs.size());
      survey->hindsight.last_use[earlier] = events_read;
    }
  }

  const Profile& profile;
  Catalog& catalog;
  const Hindsight& hindsight;
  Survey* const survey;
  Window window;
  std::size_t in_window = 0;
  std::uint64_t events_read = 0;

 private:
  RunId in_use_ = kNoRun;
};

}  // namespace opline::replay
