#include "runtimes/pytorch/import/importer.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/gpu_attributes.h"
#include "base/strings.h"
#include "kit/import/json.h"
#include "profile/intervals.h"
#include "runtimes/pytorch/import/events.h"
#include "runtimes/pytorch/import/operator_steps.h"

namespace opline::pytorch {
namespace {

void KeepOutermost(std::vector<Span>& spans) {
  SortOutermostFirst(spans);
  std::size_t kept = 0;
  for (const Span& span : spans) {
    if (kept == 0 || !Encloses(spans[kept - 1], span)) spans[kept++] = span;
  }
  spans.resize(kept);
  spans.shrink_to_fit();
}

// Among sorted spans of which none encloses another.
const Span* Around(const std::vector<Span>& spans, std::uint32_t thread, Nanos time) {
  const auto after = std::partition_point(spans.begin(), spans.end(), [&](const Span& span) {
    return std::tie(span.thread, span.begin) <= std::tie(thread, time);
  });
  return after != spans.begin() && Encloses(after[-1], {time, time, thread, 0}) ? &after[-1]
                                                                                : nullptr;
}

class KinetoImporter {
 public:
  explicit KinetoImporter(Events& events) : events_(events) {}

  Profile Import(Profile profile) && {
    profile_ = std::move(profile);
    model_ =
        profile_.models.Add({.runtime = "PyTorch", .properties = {{"timer", "built-in profiler"}}});
    for (std::uint32_t name = 1; name < events_.names.size(); ++name)
      profile_.names.Add(events_.names[name]);
    KeepOutermost(events_.operators);
    KeepOutermost(events_.waits);
    MakeOperatorSteps(events_, model_, profile_);
    DropEmptyLastRun();
    AddSpans();
    if (profile_.runs.empty()) profile_.loose_model = model_;
    PlaceKernels();
    PlaceAllocations();
    AddScopes();
    return std::move(profile_);
  }

 private:
  // `step()` opens the next at once, so a loop that ends before its schedule leaves an empty one.
  void DropEmptyLastRun() {
    const auto last = std::ranges::max_element(events_.steps, {}, &Span::begin);
    if (events_.steps.size() < 2) return;
    const auto is_in_it = [&](Nanos time) { return time >= last->begin && time <= last->end; };
    if (std::ranges::none_of(events_.operators, is_in_it, &Span::begin) &&
        std::ranges::none_of(events_.launches, is_in_it, &Launch::time)) {
      events_.steps.erase(last);
      profile_.warnings.emplace_back("the last ProfilerStep is empty, and is left out");
    }
  }

  void PlaceAllocations() {
    std::ranges::stable_sort(events_.allocations, {}, &Allocation::time);
    for (const auto& [time, thread, device, address, bytes] : events_.allocations) {
      const Launch caller{0, time, thread};
      const bool allocates = bytes > 0;
      profile_.held.memory.push_back(
          {.kind = allocates ? MemoryEvent::Kind::kAllocation : MemoryEvent::Kind::kRelease,
           .time = time,
           .address = address,
           .bytes = allocates ? static_cast<std::uint64_t>(bytes) : 0,
           .name = device,
           .place = PlaceOf(&caller, time)});
    }
  }

  void AddSpans() {
    std::vector<TimedInterval> intervals;
    for (const Span& run : events_.steps)
      intervals.push_back({run.thread, run.begin, run.end, model_});
    for (const Span& op : events_.operators)
      intervals.push_back({op.thread, op.begin, op.end, StepId{op.what}});
    std::map<std::pair<std::uint32_t, std::uint32_t>, StepId> stand_ins;
    for (const Span& wait : events_.waits) {
      const Span* op = Around(events_.operators, wait.thread, wait.begin);
      if (op == nullptr || !Encloses(*op, wait)) continue;
      const auto [entry, is_new] = stand_ins.try_emplace({op->what, wait.what});
      if (is_new)
        entry->second = profile_.steps.Add({.model = model_,
                                            .name = events_.names[wait.what],
                                            .waits = true,
                                            .stand_in = true,
                                            .parent = StepId{op->what}});
      intervals.push_back({wait.thread, wait.begin, wait.end, entry->second});
    }
    AddTimeline(std::move(intervals), Nanos(0), profile_);
    for (const RunId id : profile_.runs.ids()) {
      const Run& run = profile_.runs[id];
      runs_.push_back({run.begin, run.begin + run.duration, 0, static_cast<std::uint32_t>(id)});
    }
    SortOutermostFirst(runs_);
  }

  RunId RunAt(Nanos time) const {
    const Span* run = Around(runs_, 0, time);
    return run != nullptr ? RunId{run->what} : kNoRun;
  }

  const Launch* FindLaunch(std::uint64_t correlation) const {
    const auto launch =
        std::partition_point(events_.launches.begin(), events_.launches.end(),
                             [&](const Launch& one) { return one.correlation < correlation; });
    return launch != events_.launches.end() && launch->correlation == correlation ? &*launch
                                                                                  : nullptr;
  }

  // A kernel is of the run that launched it, however much later it ran.
  Place PlaceOf(const Launch* launch, Nanos begin) const {
    if (launch == nullptr) return {std::nullopt, RunAt(begin)};
    const Span* op = Around(events_.operators, launch->thread, launch->time);
    return {op != nullptr ? std::optional(StepId{op->what}) : std::nullopt, RunAt(launch->time)};
  }

  void PlaceKernels() {
    std::sort(events_.launches.begin(), events_.launches.end(),
              [](const Launch& a, const Launch& b) { return a.correlation < b.correlation; });
    profile_.held.kernels = std::move(events_.kernels);
    std::size_t outside = 0;
    auto correlation = events_.correlations.begin();
    for (DeviceKernel& kernel : profile_.held.kernels) {
      const Launch* launch = FindLaunch(*correlation++);
      const Nanos begin = kernel.begin.value_or(Nanos(0));
      kernel.place = PlaceOf(launch, begin);
      if (launch == nullptr || !launch->gives_global_size) {
        for (std::size_t axis = 0; axis < kernel.size.global.size(); ++axis)
          kernel.size.global[axis] *= kernel.size.local[axis];
      }
      if (launch != nullptr && launch->time <= begin) kernel.since_queued = begin - launch->time;
      outside += !runs_.empty() && kernel.place.run == kNoRun ? 1 : 0;
    }
    for (const std::uint64_t unmeasured : events_.unmeasured) {
      if (const std::optional<StepId> step = PlaceOf(FindLaunch(unmeasured), Nanos(0)).step)
        profile_.steps[*step].launch_only = true;
    }
    if (outside > 0)
      profile_.warnings.push_back(Count(outside, "kernel") + " outside any ProfilerStep left out");
    if (events_.copies.empty()) return;
    // A copy runs beside the kernels, on an engine of its own.
    const CounterId copying =
        profile_.counters.Add({.category = "GPU",
                               .name = "Copies",
                               .description = "time of the device's copies and fills",
                               .unit = "ns",
                               .selected = true,
                               .times_transfers = true});
    for (const Copy& copy : events_.copies) {
      const Place place = PlaceOf(FindLaunch(copy.correlation), copy.begin);
      if (runs_.empty() || place.run != kNoRun)
        profile_.held.counter_values.push_back({.counter = copying,
                                                .place = place,
                                                .value = static_cast<double>(copy.duration.count()),
                                                .time = copy.begin});
    }
  }

  void AddScopes() {
    SortOutermostFirst(events_.annotations);
    std::map<std::pair<std::optional<ScopeId>, std::uint32_t>, ScopeId> scopes;
    std::vector<std::pair<const Span*, ScopeSpan*>> open;
    for (const Span& span : events_.annotations) {
      while (!open.empty() && !Encloses(*open.back().first, span)) open.pop_back();
      if (open.size() == kDeepest) continue;
      const std::optional<ScopeId> parent =
          open.empty() ? std::nullopt : std::optional(open.back().second->scope);
      const auto [entry, is_new] = scopes.try_emplace({parent, span.what});
      if (is_new) entry->second = profile_.scopes.Add({parent, NameId{span.what}});
      const Nanos duration = span.end - span.begin;
      if (parent)
        open.back().second->self = std::max(open.back().second->self - duration, Nanos(0));
      open.emplace_back(&span, &profile_.held.scope_spans.emplace_back(
                                   ScopeSpan{entry->second, RunAt(span.begin), duration, duration,
                                             span.begin, span.thread}));
    }
  }

  Events& events_;
  Profile profile_;
  ModelId model_{};
  std::vector<Span> runs_;
};

// PyTorch puts them before the events, and tools that save a trace again may put them after.
Properties GpusAhead(ByteStream& input) {
  constexpr std::size_t kMostBytes = 64 << 10;
  const std::string_view head = input.Peek(kMostBytes).substr(0, kMostBytes);
  const std::size_t key = json::FindKey(head, "deviceProperties", '[');
  rapidjson::Document devices;
  if (key == std::string_view::npos || !json::Parse(head, head.find('[', key), devices)) return {};
  Properties properties;
  for (const json::Value& device : devices.GetArray()) {
    const auto number = [&](const char* name) -> std::uint64_t {
      const json::Value& value = json::Member(device, name);
      return value.IsUint() ? value.GetUint() : 0;
    };
    properties[GpuAttributes::KeyFor("GPU " + std::to_string(number("id")))] =
        GpuAttributes{std::string(json::Text(json::Member(device, "name"))),
                      10 * number("computeMajor") + number("computeMinor"), number("numSms")}
            .ToText();
  }
  return properties;
}

}  // namespace

bool IsKinetoTrace(std::string_view first_bytes) {
  static const RE2 sign(
      R"re("(deviceProperties|schemaVersion)"\s*:|"cat"\s*:\s*"(cpu_op|Operator|python_function|user_annotation|cuda_runtime)")re",
      RE2::Latin1);
  return trace_events::LooksLikeTrace(first_bytes) && RE2::PartialMatch(first_bytes, sign);
}

std::string_view AdviseOnOtherOutput(std::string_view first_bytes) {
  if (Contains(first_bytes, "Self CPU time total") || Contains(first_bytes, "Self CPU %"))
    return "it is the table of key_averages(), whose rows overlap: give the file that the "
           "profiler's export_chrome_trace() writes";
  if (Contains(first_bytes, "\"ctrl_deps\"") || Contains(first_bytes, "[pytorch|profiler|"))
    return "it is PyTorch's execution trace, which has no times: give the file that the "
           "profiler's export_chrome_trace() writes";
  return "";
}

Result<Profile> ReadKinetoTrace(ByteStream& input) {
  Profile profile;
  profile.properties = GpusAhead(input);
  Events events;
  OPLINE_LET(damage,
             trace_events::Read(input, Events::Arguments(),
                                [&](const trace_events::Event& event) { events.Add(event); }));
  events.Finish(profile);
  if (events.operators.empty() && events.kernels.empty()) {
    return Error{damage.cut_off ? "it is cut off before its first operator"
                                : "it holds no operator and no kernel",
                 "profile with ProfilerActivity.CPU, and copy the whole file"};
  }
  profile.properties.merge(GpusAhead(input));
  damage.unreadable += events.without_times;
  // Its events are in order of kind, not of time, so the kernels are the first to go.
  damage.cut_off = damage.cut_off || damage.left_open;
  damage.NoteIn(profile);
  return KinetoImporter(events).Import(std::move(profile));
}

}  // namespace opline::pytorch
