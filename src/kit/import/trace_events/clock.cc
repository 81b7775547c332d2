#include "kit/import/trace_events/clock.h"

#include <algorithm>

#include "base/strings.h"

namespace opline::trace_events {

bool TraceClock::Admit(Nanos begin, Nanos end) {
  constexpr Nanos kDecade = std::chrono::years(10);
  if (!median_ && !sample_.empty()) {
    const auto middle = sample_.begin() + std::ssize(sample_) / 2;
    std::nth_element(sample_.begin(), middle, sample_.end());
    median_ = *middle;
  }
  const bool lacks_stamp = median_ && begin <= Nanos(0) && earliest_ >= gap_;
  const bool is_far = std::chrono::abs(begin - median_.value_or(begin)) > kDecade;
  const bool is_possible = !lacks_stamp && !is_far && end - begin <= kDecade;
  impossible_ += is_possible ? 0 : 1;
  return is_possible;
}

void TraceClock::NoteIn(Profile& profile) const {
  if (impossible_ > 0)
    profile.NoteLoss(Count(impossible_, "event") +
                     " left out, for a time stamp of zero or an impossible time");
}

}  // namespace opline::trace_events
