#include "analysis/row_keys.h"

#include <fmt/core.h>

#include "analysis/accounting.h"
#include "base/strings.h"

namespace opline {
namespace {

constexpr std::size_t kMaxModuleDepth = 64;

// Whether the layers only spell out what ran, as a ReduceMean, a Sub and seven more spell out a
// LayerNormalization.
bool IsOneOperator(const Graph& graph, const Step& step) {
  using enum OperatorKind;
  const OperatorKind lead = graph.nodes[step.layers.front()].facts.kind;
  if (step.layers.size() < 2 || lead == link::KindOf(step.type)) return false;
  const OperatorKind ran = step.type.ends_with("Gelu") ? kActivation : link::KindOf(step.type);
  return (ran == kNormalization || ran == kActivation) && !IsProduct(lead) &&
         step.type.find_first_of("_:") == std::string::npos;
}

Row LayerRow(const Graph& graph, const Step& step, StepKind kind) {
  Row row{.name = step.name, .type = step.type, .kind = kind};
  row.operator_kind = kind == StepKind::kLayer ? graph.nodes[step.layers.front()].facts.kind
                                               : link::KindOf(step.type);
  if (kind == StepKind::kUnmapped) {
    row.id = "unmapped:" + step.name;
  } else if (kind == StepKind::kLayer) {
    row.id = graph.Address(step.layers.front());
    if (!step.names_its_row) row.name = graph.DisplayName(step.layers.front());
    row.type = IsOneOperator(graph, step) ? step.type : graph.nodes[step.layers.front()].type;
  } else if (step.layers.empty()) {
    row.name = step.type.empty() || step.names_its_row ? step.name : step.type;
    row.id = "inserted:" + row.name;
  } else {
    // Not by the step's name, which the runtime makes up anew with every load.
    const std::string& what = step.type.empty() ? step.name : step.type;
    row.serves = graph.Address(step.layers.front());
    row.id = fmt::format("inserted:{}:{}", what, graph.Address(step.layers.front()));
    row.name = fmt::format("{} for {}", what, graph.DisplayName(step.layers.front()));
    if (step.names_its_row)
      std::tie(row.id, row.name) = std::pair("inserted:" + step.name, step.name);
  }
  return row;
}

// "/encoder/layer.0/MatMul" lies in "/encoder" and in "/encoder/layer.0". Without a slash, dots
// part the name, as in PyTorch's own "encoder.layer.0.dense".
std::vector<Row> ModuleRows(std::string_view name, int depth) {
  const char separator = Contains(name, "/") ? '/' : '.';
  const std::size_t limit = depth > 0 ? static_cast<std::size_t>(depth) : kMaxModuleDepth;
  std::vector<Row> rows;
  std::optional<std::string> parent;
  for (std::size_t begin = 0, end = 0;
       rows.size() < limit && (end = name.find(separator, begin)) != std::string_view::npos;
       begin = end + 1) {
    if (end == begin) continue;
    const std::string path(name.substr(0, end));
    rows.push_back({.id = "module:" + path, .name = path});
    rows.back().subtree = {parent, path.substr(begin), static_cast<int>(rows.size())};
    parent = rows.back().id;
  }
  return rows;
}

Row LooseModuleRow(const std::string& name) {
  return {.id = "module:" + name, .name = name, .subtree = Subtree{.label = name, .depth = 1}};
}

}  // namespace

std::vector<Row> RowsOfStep(const Profile& profile, const Selection& selection, StepId id,
                            Grouping grouping, int depth) {
  const Step& step = profile.steps[id];
  const Graph& graph = profile.models[step.model].graph;
  const StepKind kind = KindIn(selection, step);
  Row row = LayerRow(graph, step, kind);
  switch (grouping) {
    case Grouping::kKernel:
    case Grouping::kThread:
    case Grouping::kLayer:
      return {row};
    case Grouping::kStep:
      return {{.id = fmt::format("step:{}:{}:{}", row.id, step.type, step.name),
               .name = step.name,
               .type = step.type,
               .kind = kind,
               .serves = row.serves}};
    case Grouping::kType: {
      std::string name = row.type.empty() ? "(unknown)" : row.type;
      if (kind == StepKind::kInserted) name += " (inserted)";
      return {{.id = "type:" + name, .name = name, .type = row.type}};
    }
    case Grouping::kRole: {
      std::string role = kind == StepKind::kUnmapped || step.layers.empty()
                             ? ""
                             : graph.nodes[step.layers.front()].facts.role;
      if (role.empty()) role = "(unknown)";
      return {{.id = "role:" + role, .name = role}};
    }
    case Grouping::kPattern: {
      const bool has_pattern =
          !step.pattern.empty() && (kind == StepKind::kUnmapped || !step.layers.empty());
      const std::string& name = has_pattern ? step.pattern : row.name;
      return {{.id = "pattern:" + name, .name = name}};
    }
    case Grouping::kBackend:
      return {{.id = "backend:" + step.backend,
               .name = step.backend.empty() ? "(unknown)" : step.backend}};
    case Grouping::kModule:
      break;
  }
  // An inserted step counts in the module of the layer that it serves.
  const bool has_layer = kind != StepKind::kUnmapped && !step.layers.empty();
  const Node* layer = has_layer ? &graph.nodes[step.layers.front()] : nullptr;
  std::string path = layer != nullptr ? layer->name : step.name;
  if (layer != nullptr && !layer->facts.module.empty())
    path = layer->facts.module + (Contains(layer->facts.module, "/") ? "/" : ".");
  std::vector<Row> rows = ModuleRows(step.module ? *step.module + "/" : path, depth);
  if (rows.empty()) rows.push_back(LooseModuleRow(kTopLevel));
  return rows;
}

Row GroupOf(const Profile& profile, const Selection& selection, const Row& by_layer,
            Grouping grouping) {
  if (by_layer.steps.empty()) return {.id = by_layer.id, .name = by_layer.name};
  return RowsOfStep(profile, selection, by_layer.steps.front(), grouping, 0).back();
}

Row RowOfKernel(const Profile& profile, const Selection& selection, const KernelKey& kernel,
                Grouping grouping) {
  const std::string& name = profile.names[kernel.name];
  const std::string& device = profile.names[kernel.backend];
  if (grouping == Grouping::kModule) return LooseModuleRow(kTopLevel);
  if (grouping == Grouping::kType) return {.id = "type:(unknown)", .name = "(unknown)"};
  if (grouping == Grouping::kRole) return {.id = "role:(unknown)", .name = "(unknown)"};
  if (grouping == Grouping::kPattern) return {.id = "pattern:" + name, .name = name};
  if (grouping == Grouping::kBackend)
    return {.id = "backend:" + device, .name = device.empty() ? "(unknown)" : device};
  Row row{.id = "unmapped", .name = name, .kind = StepKind::kUnmapped};
  if (kernel.step && !profile.steps[*kernel.step].stand_in) {
    row = RowsOfStep(profile, selection, *kernel.step, Grouping::kLayer, 0).front();
    row.name += "/" + name;
  }
  row.id = fmt::format("kernel:{}:{}:{}", row.id, device, name);
  row.backend = device;
  row.kernel = name;
  return row;
}

}  // namespace opline
