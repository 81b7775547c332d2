#include "exporters/trace/trace.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"
#include "base/text.h"
#include "profile/run_order.h"

namespace opline {
namespace {

// How far apart a kernel and its step may come and still get an arrow, and a slice and those that
// began with it and still be written in order.
constexpr std::size_t kMostWaitingSlices = 1 << 17;

class TraceWriter {
 public:
  TraceWriter(std::span<const Report> reports, TraceFormat& format, const Sink& sink)
      : reports_(reports),
        profile_(reports.front().profile),
        selections_(*reports.front().selections),
        format_(format),
        sink_(sink) {}

  Status Write() {
    OPLINE_TRY(FindExtent());
    std::set<std::string> names;
    for (const Report& report : reports_) {
      if (!report.model.name.empty()) names.insert(ValidUtf8(report.model.name));
    }
    format_.WriteTitle(names.empty() ? "opline" : Join(names, ", "));
    TimelineLayout layout(profile_, selections_.census);
    bool has_written_runs = false;
    ForEachCountedRun([&](RunId run) {
      layout.AddRun(run);
      if (layout.size() < kMostWaitingSlices) return;
      WritePart(layout.TakeAll());
      has_written_runs = true;
    });
    // They would wait until the end, and crowd out the rest.
    if (has_written_runs || layout.size() > kMostWaitingSlices / 8) WritePart(layout.TakeAll());
    SeriesReader series(profile_);
    OPLINE_TRY(Read(layout, [&](const Window& window) {
      series.Read(window, [&](SeriesReader::Id id, const Point& point) { AddPoint(id, point); });
      if (window.follows_time && layout.size() >= kMostWaitingSlices)
        WritePart(layout.TakeEarlierHalf());
      if (window.follows_time && waiting_points_ >= kMostWaitingSlices) WritePoints(series);
      return sink_.status();
    }));
    WritePart(layout.TakeAll());
    WritePoints(series);
    return {};
  }

 private:
  struct SeriesTrack {
    std::optional<std::size_t> number;
    std::optional<Point> before;  // The last one before the trace begins.
    std::vector<Point> waiting;
  };

  void ForEachCountedRun(const auto& visit) const {
    ForEachRunByTime(profile_, [&](RunId id, const Run& /*run*/) {
      const Selections::Slot slot = selections_.of_runs[id];
      if (slot.is_selected && slot.run != Selections::Slot::kWarmup) visit(id);
    });
  }

  Status Read(TimelineLayout& layout, const OnWindow& after_window) const {
    Pass pass(profile_, selections_);
    for (const Report& report : reports_) pass.Feed(report.selection, layout);
    pass.Watch([&](const Window& window) {
      for (const ScopeSpan& span : window.scope_spans) {
        if (span.run == kNoRun) layout.AddScopeSpan(span, 0);
      }
      return after_window(window);
    });
    return pass.Run();
  }

  // The series would stretch the view far beyond the runs, so they count only without any.
  Status FindExtent() {
    TimelineLayout layout(profile_, selections_.census, 0);
    ForEachCountedRun([&](RunId run) { layout.AddRun(run); });
    SeriesReader series(profile_);
    Nanos first_point = Nanos::max();
    OPLINE_TRY(Read(layout, [&](const Window& window) {
      if (layout.extent()) return Status();
      series.Read(window, [&](SeriesReader::Id /*id*/, const Point& point) {
        first_point = std::min(first_point, point.time);
      });
      return Status();
    }));
    std::tie(begin_, end_) = layout.extent().value_or(std::pair(first_point, Nanos::max()));
    return {};
  }

  std::size_t AddTrack(std::size_t group, const std::string& name, const Series* series) {
    constexpr std::size_t kMostInGroup = 1 << 24;
    const std::size_t rank = group * kMostInGroup + std::min(tracks_, kMostInGroup - 1);
    format_.WriteTrack(tracks_, static_cast<std::int32_t>(rank), name, series);
    return tracks_++;
  }

  void WritePart(const Timeline& part) {
    for (const Track& track : part.tracks) {
      const std::size_t number = slice_tracks_.Get(
          track.number, [&] { return AddTrack(track.rank, ValidUtf8(track.name), nullptr); });
      format_.WriteSlices(number, track.slices, begin_, labels_);
    }
  }

  void AddPoint(SeriesReader::Id id, const Point& point) {
    if (point.time > end_) return;
    SeriesTrack& track = series_[id];
    if (point.time >= begin_) {
      track.waiting.push_back(point);
      ++waiting_points_;
    } else if (!track.before || point.time >= track.before->time) {
      track.before = point;
    }
  }

  void WritePoints(const SeriesReader& reader) {
    constexpr std::size_t kAfterSlices = static_cast<std::size_t>(Slice::Kind::kKernel) + 1;
    for (auto& [id, track] : series_) {
      Series series = reader.Describe(id);
      series.name = ValidUtf8(series.name);
      series.unit = ValidUtf8(series.unit);
      std::vector<Point> points = std::exchange(track.waiting, {});
      std::stable_sort(points.begin(), points.end(),
                       [](const Point& a, const Point& b) { return a.time < b.time; });
      // A level keeps the value that it had.
      if (series.is_level && track.before && !track.number)
        points.insert(points.begin(), {begin_, track.before->value});
      if (points.empty()) continue;
      if (!track.number) track.number = AddTrack(kAfterSlices, series.name, &series);
      for (const Point& point : points)
        format_.WritePoint(track.number.value_or(0), series, {point.time - begin_, point.value});
    }
    waiting_points_ = 0;
  }

  std::span<const Report> reports_;
  const Profile& profile_;
  const Selections& selections_;
  TraceFormat& format_;
  const Sink& sink_;
  TraceLabels labels_{reports_};
  Nanos begin_{};
  Nanos end_{};
  std::size_t tracks_ = 0;
  IdMap<std::size_t, std::size_t> slice_tracks_;
  std::map<SeriesReader::Id, SeriesTrack> series_;
  std::size_t waiting_points_ = 0;
};

}  // namespace

Status WriteTrace(std::span<const Report> reports, TraceFormat& format, const Sink& sink) {
  return TraceWriter(reports, format, sink).Write();
}

}  // namespace opline
