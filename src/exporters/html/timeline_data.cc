#include "exporters/html/timeline_data.h"

#include <map>

#include "analysis/row_parts.h"
#include "analysis/timeline.h"
#include "exporters/words.h"

namespace opline {
namespace {

// Each is a step's track and position on it, and then a kernel's.
std::vector<std::vector<std::size_t>> FlowsOf(const Timeline& timeline) {
  std::vector<std::vector<std::size_t>> flows;
  for (std::size_t track = 0; track < timeline.tracks.size(); ++track) {
    const std::vector<Slice>& slices = timeline.tracks[track].slices;
    for (std::size_t i = 0; i < slices.size(); ++i) {
      for (std::size_t flow = slices[i].first_flow; flow < slices[i].first_flow + slices[i].flows;
           ++flow) {
        flows.resize(std::max(flows.size(), flow));
        flows[flow - 1].insert(flows[flow - 1].end(), {track, i});
      }
    }
  }
  return flows;
}

class TimelineData {
 public:
  TimelineData(const Report& report, CompactJsonWriter& json)
      : profile_(report.profile), report_(report), rows_(report), json_(json) {
    for (std::size_t i = 0; i < report.rows.size(); ++i) {
      if (report.rows[i].steps.empty()) loose_rows_.try_emplace(report.rows[i].name, i);
    }
  }

  void WriteTimeline(const DrawnRun& run, const std::vector<DrawnSeries>& series) {
    const Timeline& timeline = run.timeline;
    json_.Field("duration_ns", timeline.end - timeline.begin);
    json_.Field("left_out", timeline.left_out);
    json_.Key("tracks").Objects(timeline.tracks, [&](const Track& track) {
      json_.Field("name", track.name);
      json_.Key("slices").Array(track.slices, [&](const Slice& slice) {
        json_.Value(std::vector<std::int64_t>{(slice.begin - timeline.begin).count(),
                                              slice.duration.count(), slice.depth, LabelOf(slice)});
      });
    });
    json_.Field("flows", FlowsOf(timeline));
    auto points = run.points.begin();
    json_.Key("series").Objects(series, [&](const DrawnSeries& one) {
      WriteSeriesFields(one.series, *points++, timeline.begin, json_);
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
    const Place& place = slice.place;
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
        return {profile_.names[slice.name], "scope", std::nullopt};
      case Slice::Kind::kJob:
        return work(slice.name, "job");
      case Slice::Kind::kKernel:
        return work(slice.name, "kernel");
      case Slice::Kind::kStep:
        break;
    }
    const StepId id = place.step.value_or(StepId());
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
  RowsOfSteps rows_;
  std::map<std::string_view, std::size_t> loose_rows_;  // Of kernels that no step launched.
  std::map<Label, std::int64_t> labels_;
  CompactJsonWriter& json_;
};

}  // namespace

void WriteTimelines(const Report& report, const PageEvents& events, CompactJsonWriter& json) {
  const Selection& selection = report.selection;
  TimelineData data(report, json);
  json.Key("timelines").Objects(events.timelines[selection.index], [&](const DrawnRun& run) {
    json.Field("run", selection.has_runs ? std::optional(run.position + 1) : std::nullopt);
    json.Field("wall_ns", selection.has_runs
                              ? report.profile.runs[selection.runs[run.position]].latency()
                              : report.accounting.wall);
    json.Field("roles", run.roles);
    data.WriteTimeline(run, events.series);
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
