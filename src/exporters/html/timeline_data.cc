#include "exporters/html/timeline_data.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/row_parts.h"
#include "analysis/timeline.h"
#include "exporters/words.h"

namespace opline {
namespace {

constexpr std::size_t kMostSlices = 80'000;  // In the whole file.
constexpr std::size_t kMostRuns = 100, kMostSeriesPoints = 200;

// Positions among the counted runs, with what is special about each.
std::map<std::size_t, std::vector<std::string>> ChooseRuns(const Report& report, std::size_t room) {
  const Profile& profile = report.profile;
  const std::vector<RunId>& runs = report.selection.runs;
  if (runs.empty()) return {};
  std::vector<std::size_t> order(runs.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return profile.runs[runs[a]].duration < profile.runs[runs[b]].duration;
  });
  std::map<std::size_t, std::vector<std::string>> chosen;
  chosen[order[(order.size() - 1) / 2]].emplace_back("median");
  chosen[order.back()].emplace_back("slowest");
  chosen[order.front()].emplace_back("fastest");
  std::size_t slices = 1;
  for (const Row& row : report.rows) slices += row.calls + 2 * row.jobs.count;
  slices += profile.held.kernels.size();
  const std::size_t count = std::min({runs.size(), kMostRuns, room * runs.size() / slices});
  for (std::size_t i = 0; i < count; ++i) chosen.try_emplace(i * runs.size() / count);
  return chosen;
}

class TimelineData {
 public:
  TimelineData(const Report& report, CompactJsonWriter& json)
      : profile_(report.profile), report_(report), rows_(RowsOfSteps(report)), json_(json) {
    for (std::size_t i = 0; i < report.rows.size(); ++i) {
      if (report.rows[i].steps.empty()) loose_rows_.try_emplace(report.rows[i].name, i);
    }
  }

  void WriteTimeline(const Timeline& timeline, const std::vector<Series>& series) {
    json_.Field("duration_ns", timeline.end - timeline.begin);
    json_.Field("left_out", timeline.left_out);
    json_.Key("tracks").Objects(timeline.tracks, [&](const Track& track) {
      json_.Field("name", track.name);
      json_.Key("slices").Array(track.slices, [&](const Slice& slice) {
        json_.Value(std::vector<std::int64_t>{(slice.begin - timeline.begin).count(),
                                              slice.duration.count(), slice.depth, LabelOf(slice)});
      });
    });
    json_.Key("flows").Array(timeline.flows, [&](const Flow& flow) {
      json_.Value(std::vector{flow.from.track, flow.from.slice, flow.to.track, flow.to.slice});
    });
    json_.Key("series").Objects(series, [&](const Series& one) {
      const auto until = [&](Nanos time) {
        return std::partition_point(one.points.begin(), one.points.end(),
                                    [&](const Point& point) { return point.time < time; });
      };
      auto first = until(timeline.begin);
      if (one.is_level && first != one.points.begin()) --first;
      WriteSeriesFields(one, Thin({first, until(timeline.end + Nanos(1))}, kMostSeriesPoints),
                        timeline.begin, json_);
    });
  }

  void WriteLabels() {
    std::vector<const Label*> labels(labels_.size());
    for (const auto& [label, position] : labels_) labels[position] = &label;
    json_.Key("labels").Objects(labels, [&](const Label* label) {
      json_.Field("name", std::get<0>(*label));
      json_.Field("kind", std::get<1>(*label));
      json_.Field("row", std::get<2>(*label));
    });
  }

 private:
  using Label = std::tuple<std::string_view, std::string_view, std::optional<std::size_t>>;

  Label Describe(const Slice& slice) const {
    const Place place = PlaceOf(profile_, slice);
    const auto work = [&](NameId id, std::string_view kind) -> Label {
      const std::string& name = profile_.names[id];
      if (place.step) return {name, kind, rows_[*place.step]};
      const auto row = loose_rows_.find(name);
      return {name, kind, row == loose_rows_.end() ? std::nullopt : std::optional(row->second)};
    };
    switch (slice.kind) {
      case Slice::Kind::kRun:
        return {"run", "run", std::nullopt};
      case Slice::Kind::kScope:
        return {profile_.names[profile_.scopes[profile_.held.scope_spans[slice.source].scope].name],
                "scope", std::nullopt};
      case Slice::Kind::kJob:
        return work(profile_.held.jobs[slice.source].name, "job");
      case Slice::Kind::kKernel:
        return work(profile_.held.kernels[slice.source].name, "kernel");
      case Slice::Kind::kStep:
        break;
    }
    const StepId id = profile_.held.executions.step[slice.source];
    const Step& step = profile_.steps[id];
    const std::optional<std::size_t> row = rows_[id];
    const bool names_row = row && report_.by == Grouping::kLayer && !step.stand_in;
    return {names_row ? report_.rows[*row].name : step.name,
            step.waits ? "wait" : KindName(KindIn(report_.selection, step)), row};
  }

  std::int64_t LabelOf(const Slice& slice) {
    return labels_.try_emplace(Describe(slice), std::ssize(labels_)).first->second;
  }

  const Profile& profile_;
  const Report& report_;
  IdVector<StepId, std::optional<std::size_t>> rows_;
  std::map<std::string_view, std::size_t> loose_rows_;  // Of kernels that no step launched.
  std::map<Label, std::int64_t> labels_;
  CompactJsonWriter& json_;
};

}  // namespace

void WriteTimelines(const Report& report, const std::vector<Series>& series, std::size_t reports,
                    CompactJsonWriter& json) {
  const Selection& selection = report.selection;
  const std::size_t room = kMostSlices / reports;
  auto chosen = ChooseRuns(report, room);
  if (!selection.has_runs) chosen.try_emplace(0);
  if (report.profile.is_laid_out) chosen.clear();
  std::vector<std::optional<std::size_t>> by_position(selection.runs.size() + 1);
  std::size_t count = 0;
  for (const auto& [position, roles] : chosen) by_position[position] = count++;
  const auto timeline_of = [&](const Place& place, Slice::Kind kind) {
    const bool is_shared = kind == Slice::Kind::kScope && !selection.has_runs;
    const std::uint32_t position = is_shared ? 0 : selection.Position(report.profile, place);
    return position == Selection::kNotCounted ? std::nullopt : by_position[position];
  };
  const std::vector<Timeline> timelines =
      BuildTimelines(report.profile, count, timeline_of, selection.has_runs ? room / 2 : room);

  TimelineData data(report, json);
  auto timeline = timelines.begin();
  json.Key("timelines").Objects(chosen, [&](const auto& entry) {
    const auto& [position, roles] = entry;
    json.Field("run", selection.has_runs ? std::optional(position + 1) : std::nullopt);
    json.Field("wall_ns", selection.has_runs
                              ? report.profile.runs[selection.runs[position]].duration
                              : report.accounting.wall);
    json.Field("roles", roles);
    data.WriteTimeline(*timeline++, series);
  });
  data.WriteLabels();
}

void WritePoints(const std::vector<Point>& points, Nanos origin, CompactJsonWriter& json) {
  json.Key("x").Array(points, [&](const Point& point) { json.Value(point.time - origin); });
  json.Key("y").Array(points, [&](const Point& point) { json.Value(point.value); });
}

void WriteSeriesFields(const Series& series, const std::vector<Point>& points, Nanos origin,
                       CompactJsonWriter& json) {
  json.Field("name", series.name);
  json.Field("unit", series.unit);
  json.Field("is_level", series.is_level);
  WritePoints(points, origin, json);
}

}  // namespace opline
