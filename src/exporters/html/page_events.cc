#include "exporters/html/page_events.h"

#include <algorithm>
#include <deque>

namespace opline {
namespace {

constexpr std::size_t kMostSlices = 80'000;  // In the whole file.
constexpr std::size_t kMostRuns = 100, kMostSeriesPoints = 200;

std::vector<DrawnRun> ChooseRuns(const Report& report, std::size_t room) {
  const SpillList<RunId>& runs = report.selection.runs;
  if (report.profile.is_laid_out) return {};
  if (!report.selection.has_runs) return {DrawnRun()};
  if (runs.empty()) return {};
  using Candidate = std::pair<double, std::size_t>;
  Candidate median{INFINITY, 0}, fastest{INFINITY, 0}, slowest{-INFINITY, 0};
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto time = static_cast<double>(report.profile.runs[runs[i]].latency().count());
    median = std::min(median, {std::abs(time - report.latencies.lower_median), i});
    fastest = std::min(fastest, {time, i});
    slowest = std::max(slowest, {time, i});
  }
  std::map<std::size_t, std::vector<std::string>> roles;
  roles[median.second].emplace_back("median");
  roles[slowest.second].emplace_back("slowest");
  roles[fastest.second].emplace_back("fastest");
  const Census& census = report.selections->census;
  const std::size_t slices_of_job =
      std::max<std::size_t>(census.workers / (census.jobs + 1) + 1, 2);
  std::size_t slices = 1 + census.kernels;
  for (const Row& row : report.rows) slices += row.calls + slices_of_job * row.jobs.count;
  const std::size_t count = std::min({runs.size(), kMostRuns, room * runs.size() / slices});
  for (std::size_t i = 0; i < count; ++i) roles.try_emplace(i * runs.size() / count);
  std::vector<DrawnRun> chosen;
  chosen.reserve(roles.size());
  for (auto& [position, of_run] : roles) chosen.push_back({position, std::move(of_run)});
  return chosen;
}

// Gives each chosen run of one report its own events.
class ChosenRuns final : public Accumulator {
 public:
  ChosenRuns(const Report& report, const std::vector<DrawnRun>& chosen, std::size_t room) {
    const Selection& selection = report.selection;
    for (const DrawnRun& run : chosen) {
      TimelineLayout& layout = layouts_.emplace_back(report.profile, report.selections->census,
                                                     selection.has_runs ? room / 2 : room);
      if (selection.has_runs) layout.AddRun(selection.runs[run.position]);
      by_position_[static_cast<std::uint32_t>(run.position)] = &layout;
    }
  }

  void AddExecutions(std::span<const Execution> executions, std::uint32_t run) override {
    Forward(&TimelineLayout::AddExecutions, executions, run);
  }
  void AddKernel(const DeviceKernel& kernel, std::uint32_t run) override {
    Forward(&TimelineLayout::AddKernel, kernel, run);
  }
  void AddJob(const Job& job, std::uint32_t run) override {
    Forward(&TimelineLayout::AddJob, job, run);
  }
  void AddScopeSpan(const ScopeSpan& span, std::uint32_t run) override {
    Forward(&TimelineLayout::AddScopeSpan, span, run);
  }

  Timeline Take(std::size_t chosen) { return layouts_[chosen].TakeAll(); }

 private:
  void Forward(auto add, const auto& item, std::uint32_t run) {
    if (TimelineLayout** layout = by_position_.Find(run)) ((*layout)->*add)(item, run);
  }

  std::deque<TimelineLayout> layouts_;
  IdMap<std::uint32_t, TimelineLayout*> by_position_;
};

Status GatherTimelines(std::span<const Report> reports, PageEvents& events) {
  const std::size_t room = std::max<std::size_t>(kMostSlices / reports.size(), 2);
  Pass pass(reports.front().profile, *reports.front().selections);
  std::deque<ChosenRuns> all;
  for (const Report& report : reports) {
    ChosenRuns& chosen =
        all.emplace_back(report, events.timelines.emplace_back(ChooseRuns(report, room)), room);
    pass.Feed(report.selection, chosen);
    if (report.selection.has_runs) continue;
    pass.Watch([&chosen](const Window& window) {
      for (const ScopeSpan& span : window.scope_spans) chosen.AddScopeSpan(span, 0);
      return Status();
    });
  }
  OPLINE_TRY(pass.Run());
  for (std::size_t report = 0; report < reports.size(); ++report) {
    for (std::size_t i = 0; i < events.timelines[report].size(); ++i)
      events.timelines[report][i].timeline = all[report].Take(i);
  }
  return {};
}

// The points of one series, over the whole recording and during each drawn run.
class SeriesOutlines {
 public:
  // They are in order of their beginning.
  explicit SeriesOutlines(const std::vector<DrawnRun*>& runs) : runs_(runs), parts_(runs.size()) {
    for (const DrawnRun* run : runs)
      latest_ends_.push_back(
          std::max(run->timeline.end, latest_ends_.empty() ? Nanos::min() : latest_ends_.back()));
  }

  void Add(const Point& point) {
    whole_.Add(point);
    auto later =
        static_cast<std::size_t>(std::partition_point(runs_.begin(), runs_.end(),
                                                      [&](const DrawnRun* run) {
                                                        return run->timeline.begin <= point.time;
                                                      }) -
                                 runs_.begin());
    if (later < parts_.size()) {
      std::optional<Point>& before = parts_[later].before;
      if (!before || point.time >= before->time) before = point;
    }
    for (; later > 0 && latest_ends_[later - 1] >= point.time; --later) {
      if (runs_[later - 1]->timeline.end >= point.time) parts_[later - 1].during.Add(point);
    }
  }

  void Finish(const Series& series, PageEvents& events) const {
    events.series.push_back({series, whole_.Points()});
    std::optional<Point> before;
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      if (parts_[i].before) before = parts_[i].before;
      std::vector<Point> points = parts_[i].during.Points();
      if (series.is_level && before) points.insert(points.begin(), *before);
      runs_[i]->points.push_back(Thin(points, kMostSeriesPoints));
    }
  }

 private:
  struct Part {
    std::optional<Point> before;  // The last one since the run before it began.
    Outline during{2 * kMostSeriesPoints};
  };

  const std::vector<DrawnRun*>& runs_;
  std::vector<Nanos> latest_ends_;
  std::vector<Part> parts_;
  Outline whole_{kExactPoints};
};

Status GatherSeries(const Profile& profile, PageEvents& events) {
  std::vector<DrawnRun*> runs;
  for (std::vector<DrawnRun>& of_report : events.timelines) {
    for (DrawnRun& run : of_report) runs.push_back(&run);
  }
  std::stable_sort(runs.begin(), runs.end(),
                   [](auto* a, auto* b) { return a->timeline.begin < b->timeline.begin; });
  SeriesReader reader(profile);
  std::map<SeriesReader::Id, SeriesOutlines> outlines;
  OPLINE_TRY(ForEachWindow(profile, [&](const Window& window) {
    reader.Read(window, [&](SeriesReader::Id id, const Point& point) {
      outlines.try_emplace(id, runs).first->second.Add(point);
    });
    return Status();
  }));
  for (const auto& [id, outline] : outlines) outline.Finish(reader.Describe(id), events);
  return {};
}

}  // namespace

Result<PageEvents> GatherPageEvents(std::span<const Report> reports) {
  PageEvents events;
  OPLINE_TRY(GatherTimelines(reports, events));
  const Census& census = reports.front().selections->census;
  if (census.counter_values + census.memory_events > 0)
    OPLINE_TRY(GatherSeries(reports.front().profile, events));
  return events;
}

}  // namespace opline
