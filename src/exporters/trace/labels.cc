#include "exporters/trace/labels.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "base/text.h"
#include "exporters/words.h"

namespace opline {
namespace {

void AddText(TraceLabels::Label& label, std::string key, std::string_view text) {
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

void AddLayers(const Report& report, const Step& step, TraceLabels::Label& label) {
  const Graph& graph = report.model.graph;
  const Node& main = graph.nodes[step.layers.front()];
  std::vector<std::string> fused;
  for (const NodeId id : std::span(step.layers).subspan(1)) fused.push_back(graph.DisplayName(id));
  AddText(label, "module", main.facts.module);
  AddText(label, "source", main.facts.source);
  AddText(label, "fused", Join(fused, ", "));
  AddText(label, "link", LinkName(step.link));
  AddText(label, "inputs", TensorsText(graph, main.inputs));
  AddText(label, "outputs", TensorsText(graph, main.outputs));
}

}  // namespace

TraceLabels::TraceLabels(std::span<const Report> reports)
    : profile_(reports.front().profile),
      steps_(profile_.steps.size()),
      has_several_models_(
          std::ranges::count_if(reports.front().selections->models, &ModelSummary::has_runs) > 1) {
  for (const Report& report : reports) LabelSteps(report);
}

void TraceLabels::LabelSteps(const Report& report) {
  for (const Row& row : report.rows) {
    for (const StepId id : row.steps) {
      const Step& step = profile_.steps[id];
      const StepKind kind = KindIn(report.selection, step);
      Label& label =
          steps_[id] = {ValidUtf8(row.name), std::string(step.waits ? "wait" : KindName(kind)), {}};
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

TraceLabels::Label TraceLabels::OfRun(const Run& run) const {
  std::string name = run.phase == kNoName ? "run" : profile_.names[run.phase];
  if (has_several_models_)
    name = profile_.models[run.model].name + (run.phase == kNoName ? "" : ", " + name);
  Label label{ValidUtf8(name), "run", {}};
  AddText(label, "model", profile_.models[run.model].name);
  return label;
}

TraceLabels::Label TraceLabels::OfWork(NameId name, const char* category,
                                       const Place& place) const {
  Label label{ValidUtf8(profile_.names[name]), category, {}};
  if (!place.step) return label;
  const Step& step = profile_.steps[*place.step];
  const Label& owner = steps_[step.stand_in ? step.parent.value_or(*place.step) : *place.step];
  AddText(label, "layer", owner.name);
  if (!owner.arguments.empty()) label.arguments.push_back(owner.arguments.front());
  return label;
}

TraceLabels::Label TraceLabels::OfKernel(const DeviceKernel& kernel) const {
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

const TraceLabels::Label& TraceLabels::Of(const Slice& slice) {
  switch (slice.kind) {
    case Slice::Kind::kRun:
      return last_ = OfRun(profile_.runs[slice.place.run]);
    case Slice::Kind::kScope:
      return last_ = OfWork(slice.name, "scope", slice.place);
    case Slice::Kind::kJob:
      return last_ = OfWork(slice.name, "job", slice.place);
    case Slice::Kind::kKernel:
      return last_ = OfKernel(*slice.kernel);
    case Slice::Kind::kStep:
      break;
  }
  const StepId id = slice.place.step.value_or(StepId());
  const Step& step = profile_.steps[id];
  if (!step.stand_in || !step.parent) return steps_[id];
  last_ = OfWork(kNoName, step.waits ? "wait" : "job", slice.place);
  last_.name = ValidUtf8(step.name);
  return last_;
}

}  // namespace opline
