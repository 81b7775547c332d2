#include "exporters/trace/trace.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/strings.h"
#include "base/text.h"
#include "exporters/words.h"

namespace opline {
namespace {

void AddText(Trace::Label& label, std::string key, std::string_view text) {
  if (!text.empty()) label.arguments.emplace_back(std::move(key), ValidUtf8(text));
}

std::string TensorsText(const Graph& graph, const std::vector<TensorId>& tensors) {
  std::vector<std::string> parts;
  for (const TensorId id : tensors) {
    const TensorType& type = graph.tensors[id].type;
    if (type.shape) parts.push_back(type.data_type + "[" + ShapeText(*type.shape) + "]");
  }
  return Join(parts, ", ");
}

void AddLayers(const Report& report, const Step& step, Trace::Label& label) {
  const Graph& graph = report.model.graph;
  const Node& main = graph.nodes[step.layers.front()];
  std::vector<std::string> fused;
  for (const NodeId id : std::span(step.layers).subspan(1)) fused.push_back(graph.DisplayName(id));
  AddText(label, "fused", Join(fused, ", "));
  AddText(label, "link", LinkName(step.link));
  AddText(label, "inputs", TensorsText(graph, main.inputs));
  AddText(label, "outputs", TensorsText(graph, main.outputs));
}

// The rest would stretch the view far beyond the runs. A level keeps the value that it had.
void CutTo(const Timeline& timeline, Series& series) {
  std::vector<Point>& points = series.points;
  std::erase_if(points, [&](const Point& point) { return point.time > timeline.end; });
  auto first = std::partition_point(points.begin(), points.end(), [&](const Point& point) {
    return point.time < timeline.begin;
  });
  if (series.is_level && first != points.begin()) (--first)->time = timeline.begin;
  points.erase(points.begin(), first);
}

}  // namespace

Trace::Trace(std::span<const Report> reports)
    : profile_(reports.front().profile), steps_(profile_.steps.size()) {
  std::set<std::string> names;
  std::vector<const Selection*> without_runs;
  IdVector<RunId, bool> counted(profile_.runs.size(), false);
  for (const Report& report : reports) {
    if (!report.model.name.empty()) names.insert(ValidUtf8(report.model.name));
    for (const RunId run : report.selection.runs) counted[run] = true;
    if (!report.selection.has_runs) without_runs.push_back(&report.selection);
    LabelSteps(report);
  }
  title_ = names.empty() ? "opline" : Join(names, ", ");
  const auto timeline_of = [&](const Place& place, Slice::Kind kind) -> std::optional<std::size_t> {
    if (kind == Slice::Kind::kScope && place.run == kNoRun) return 0;
    const auto has = [&](const Selection* selection) {
      return selection->Position(profile_, place) != Selection::kNotCounted;
    };
    const bool counts = place.run != kNoRun
                            ? counted[place.run]
                            : std::any_of(without_runs.begin(), without_runs.end(), has);
    return counts ? std::optional<std::size_t>(0) : std::nullopt;
  };
  timeline_ = std::move(BuildTimelines(profile_, 1, timeline_of).front());
  series_ = BuildSeries(profile_, reports.front().counters);
  if (timeline_.tracks.empty() && !series_.empty()) {
    timeline_ = {.tracks = {}, .flows = {}, .begin = Nanos::max(), .end = Nanos::max()};
    for (const Series& one : series_)
      timeline_.begin = std::min(timeline_.begin, one.points.front().time);
  }
  for (Series& one : series_) {
    one.name = ValidUtf8(one.name);
    one.unit = ValidUtf8(one.unit);
    CutTo(timeline_, one);
  }
  std::erase_if(series_, [](const Series& one) { return one.points.empty(); });
}

void Trace::LabelSteps(const Report& report) {
  for (const Row& row : report.rows) {
    for (const StepId id : row.steps) {
      const Step& step = profile_.steps[id];
      const StepKind kind = KindIn(report.selection, step);
      Label& label = steps_[id] = {ValidUtf8(row.name), std::string(KindName(kind)), {}};
      AddText(label, "row", row.id);
      AddText(label, "type", row.type);
      AddText(label, "step", step.name);
      AddText(label, "backend", step.backend);
      if (kind == StepKind::kLayer) AddLayers(report, step, label);
      for (const auto& [key, amount] : {std::pair{"row_flops_per_run", row.cost.flops},
                                        {"row_bytes_per_run", row.cost.bytes}}) {
        if (amount && *amount < 0x1p63)
          label.arguments.emplace_back(key, static_cast<std::int64_t>(std::llround(*amount)));
      }
    }
  }
}

Trace::Label Trace::OfRun(const Run& run) const {
  Label label{run.phase == kNoName ? "run" : ValidUtf8(profile_.names[run.phase]), "run", {}};
  AddText(label, "model", profile_.models[run.model].name);
  return label;
}

Trace::Label Trace::OfWork(NameId name, const char* category, const Place& place) const {
  Label label{ValidUtf8(profile_.names[name]), category, {}};
  if (!place.step) return label;
  const Step& step = profile_.steps[*place.step];
  const Label& owner = steps_[step.stand_in ? step.parent.value_or(*place.step) : *place.step];
  AddText(label, "layer", owner.name);
  if (!owner.arguments.empty()) label.arguments.push_back(owner.arguments.front());
  return label;
}

Trace::Label Trace::OfKernel(const DeviceKernel& kernel) const {
  Label label = OfWork(kernel.name, "kernel", kernel.place);
  for (const auto& [key, size] :
       {std::pair{"global_size", kernel.size.global}, {"local_size", kernel.size.local}}) {
    if (size[0] != 0) AddText(label, key, ShapeText(Extents(size)));
  }
  if (kernel.since_queued) label.arguments.emplace_back("queued_ns", kernel.since_queued->count());
  if (kernel.bytes > 0)
    label.arguments.emplace_back("bytes", static_cast<std::int64_t>(kernel.bytes));
  return label;
}

Trace::Label Trace::LabelOf(const Slice& slice) const {
  const Place place = PlaceOf(profile_, slice);
  switch (slice.kind) {
    case Slice::Kind::kRun:
      return OfRun(profile_.runs[place.run]);
    case Slice::Kind::kScope:
      return OfWork(profile_.scopes[profile_.held.scope_spans[slice.source].scope].name, "scope",
                    place);
    case Slice::Kind::kJob:
      return OfWork(profile_.held.jobs[slice.source].name, "job", place);
    case Slice::Kind::kKernel:
      return OfKernel(profile_.held.kernels[slice.source]);
    case Slice::Kind::kStep:
      break;
  }
  const StepId id = profile_.held.executions.step[slice.source];
  const Step& step = profile_.steps[id];
  Label label = steps_[id];
  if (step.stand_in && step.parent) {
    label = OfWork(kNoName, "job", place);
    label.name = ValidUtf8(step.name);
  }
  if (step.waits) label.category = "wait";
  return label;
}

}  // namespace opline
