#include "kit/import/chrome/importer.h"

#include "kit/import/json.h"
#include "kit/import/trace_events/spans.h"
#include "profile/intervals.h"

namespace opline {

bool IsChromeTrace(std::string_view first_bytes) {
  return trace_events::LooksLikeTrace(first_bytes) &&
         (json::FindKey(first_bytes, "ph", '"') != std::string_view::npos ||
          json::FindKey(first_bytes, "traceEvents", '[') != std::string_view::npos);
}

Result<Profile> ReadChromeTrace(ByteStream& input) {
  Profile profile;
  const ModelId model = profile.models.Add({});
  trace_events::SpanPairer pairer;
  trace_events::Interner names;
  OPLINE_LET(damage, trace_events::Read(input, {}, [&](const trace_events::Event& event) {
               pairer.Add(event, [&] { return names.Of(event.name); });
             }));
  damage.NoteIn(profile);
  std::vector<TimedInterval> intervals;
  for (const trace_events::Span& span : pairer.Finish(profile))
    intervals.push_back({span.thread, span.begin, span.end, StepId{span.what}});
  if (intervals.empty())
    return Error{"it has no span: no X event with a duration, and no B with its E",
                 "give a whole trace with timed spans"};
  for (std::uint32_t name = 0; name < names.size(); ++name)
    profile.steps.Add({.model = model, .name = names[name]});
  // Writers round a beginning and a duration apart.
  AddTimeline(std::move(intervals), std::chrono::microseconds(1), profile);
  return profile;
}

}  // namespace opline
