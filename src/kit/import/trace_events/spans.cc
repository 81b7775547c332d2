#include "kit/import/trace_events/spans.h"

#include <algorithm>
#include <tuple>

#include "base/pairing.h"
#include "base/strings.h"
#include "kit/import/decimal.h"
#include "kit/import/trace_events/clock.h"

namespace opline::trace_events {

std::uint32_t Interner::Of(std::string_view text) {
  // Events mostly come in rows from one thread.
  if (latest_ < texts_.size() && *texts_[latest_] == text) return latest_;
  if (const auto found = numbers_.find(text); found != numbers_.end())
    return latest_ = found->second;
  const auto entry = numbers_.emplace(text, texts_.size()).first;
  texts_.push_back(&entry->first);
  return entry->second;
}

std::uint32_t ThreadNumbers::Of(const Event& event) {
  const std::uint32_t label =
      labels_.Of(key_.assign(event.process).append("\n").append(event.thread));
  if (label < numbers_.size()) return numbers_[label];
  std::uint32_t number = ParseNumber<std::uint32_t>(event.thread).value_or(label);
  for (std::uint32_t spare = (1U << 30) + label; !taken_.insert(number).second;) number = spare++;
  return numbers_.emplace_back(number);
}

void SpanPairer::Add(const Event& event, const std::function<std::uint32_t()>& what) {
  if (event.phase == "X") {
    const auto span = event.Span();
    if (span) spans_.push_back({span->first, span->second, threads_.Of(event), what()});
    if (!span) ++without_times_;
  } else if (event.phase == "B" || event.phase == "E") {
    const std::optional<Nanos> time = ParseTime(event.time, TimeUnit::kMicroseconds);
    if (time)
      marks_.push_back(
          {*time, threads_.Of(event), event.phase == "B" ? std::optional(what()) : std::nullopt});
    if (!time) ++without_times_;
  } else if (event.phase == "b" || event.phase == "S") {
    ++asynchronous_;
  }
}

std::vector<Span> SpanPairer::Finish(Profile& profile) {
  std::stable_sort(marks_.begin(), marks_.end(), [](const Mark& a, const Mark& b) {
    return std::tie(a.thread, a.time) < std::tie(b.thread, b.time);
  });
  // Each span takes its place when it begins, so that of two equal ones the outer comes first.
  OpenFrames<std::size_t> open;
  std::uint32_t thread = 0;
  for (const Mark& mark : marks_) {
    if (std::exchange(thread, mark.thread) != mark.thread) open.LeaveOutAll();
    if (mark.what) {
      open.Begin() = spans_.size();
      spans_.push_back({mark.time, Nanos::min(), mark.thread, *mark.what});
    } else if (const auto span = open.End([](std::size_t /*any*/) { return true; })) {
      spans_[*span].end = mark.time;
    }
  }
  open.LeaveOutAll();
  marks_ = {};
  const std::size_t unpaired = open.unpaired();
  std::erase_if(spans_, [](const Span& span) { return span.end < span.begin; });
  TraceClock clock;
  for (const Span& span : spans_) clock.See(span.begin);
  std::erase_if(spans_, [&](const Span& span) { return !clock.Admit(span.begin, span.end); });
  clock.NoteIn(profile);
  if (without_times_ > 0)
    profile.NoteLoss(Count(without_times_, "event") + " skipped, for lacking a time or a duration");
  if (unpaired > 0)
    profile.NoteLoss(Count(unpaired, "event") +
                     " skipped, for beginning without ending or ending without beginning");
  if (asynchronous_ > 0)
    profile.warnings.push_back(Count(asynchronous_, "asynchronous span") +
                               " skipped, as they are no thread's time");
  return std::move(spans_);
}

}  // namespace opline::trace_events
