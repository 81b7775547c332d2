#include "replay/catalog.h"

#include <fmt/core.h>

#include "base/strings.h"

namespace opline {
namespace {

std::vector<TensorType> Types(const std::vector<format::TensorInfo>& tensors) {
  std::vector<TensorType> types;
  types.reserve(tensors.size());
  for (const format::TensorInfo& tensor : tensors) types.push_back(tensor.type);
  return types;
}

std::vector<Nanos> Durations(const std::vector<std::int64_t>& nanoseconds) {
  return {nanoseconds.begin(), nanoseconds.end()};
}

}  // namespace

ModelId Catalog::FindModel(format::SourceId source, std::uint32_t id) {
  const auto [entry, is_new] = models_.try_emplace(SourceKey(source, id));
  if (is_new) entry->second = profile_.models.Add({.name = "(no model)"});
  return entry->second;
}

StepId Catalog::FindStep(format::SourceId source, std::uint32_t id) {
  const auto [entry, is_new] = steps_.try_emplace(SourceKey(source, id));
  if (is_new) entry->second = profile_.steps.Add({.name = fmt::format("step {}", id)});
  return entry->second;
}

NameId Catalog::FindName(format::SourceId source, std::uint32_t id) {
  if (id == 0) return kNoName;
  const auto [entry, is_new] = names_.try_emplace(SourceKey(source, id));
  if (is_new) entry->second = profile_.names.Add(fmt::format("name {}", id));
  return entry->second;
}

CounterId Catalog::FindCounter(format::SourceId source, std::uint32_t id) {
  const auto [entry, is_new] = counters_.try_emplace(SourceKey(source, id));
  if (is_new) entry->second = profile_.counters.Add({});
  return entry->second;
}

InputsId Catalog::FindInputs(format::SourceId source, std::uint32_t id) {
  const auto [entry, is_new] = inputs_.try_emplace(SourceKey(source, id));
  if (is_new) entry->second = profile_.inputs.Add({});
  return entry->second;
}

StepId Catalog::FindStandIn(NameId name, const Place& place, bool waits) {
  std::optional<ModelId> model;
  if (!place.step && place.run != kNoRun) model = profile_.runs[place.run].model;
  const auto [entry, is_new] = stand_ins_.try_emplace({name, place.step, model, waits});
  if (is_new)
    entry->second = profile_.steps.Add({.waits = waits, .stand_in = true, .parent = place.step});
  return entry->second;
}

void Catalog::Add(format::SourceId source, std::uint32_t serial,
                  format::Descriptions descriptions) {
  by_serial_[serial] = {source, std::move(descriptions)};
}

void Catalog::Finish() {
  for (const auto& [serial, batch] : by_serial_) Apply(batch.first, batch.second);
  for (const auto& [serial, batch] : by_serial_) {
    for (const format::GraphFile& file : batch.second.graphs) {
      const ModelId model = FindModel(batch.first, file.model);
      profile_.models[model].attached.push_back(
          {file.role == format::GraphRole::kExecuted, file.format, file.bytes});
    }
  }
  std::size_t undescribed = 0;
  for (const auto& [key, id] : std::map(steps_.begin(), steps_.end())) {
    const auto source = static_cast<format::SourceId>(key >> 32);
    if (const auto info = step_infos_.find(key); info != step_infos_.end()) {
      DescribeStep(source, *info->second, profile_.steps[id]);
    } else {
      profile_.steps[id].model = FindModel(source, 0);
      ++undescribed;
    }
  }
  if (undescribed > 0) {
    profile_.warnings.push_back(Count(undescribed, "step") +
                                " ran under an id that was never described");
  }
  DescribeStandIns();
  MergeEqualPhases();
}

void Catalog::DescribeStandIns() {
  for (const auto& [key, id] : stand_ins_) {
    const auto& [name, parent, model, waits] = key;
    Step& step = profile_.steps[id];
    step.name = profile_.names[name];
    step.model = parent ? profile_.steps[*parent].model : (model ? *model : LooseModel());
  }
}

// A program that marks no runs has only one account to give.
ModelId Catalog::LooseModel() {
  if (profile_.loose_model) return *profile_.loose_model;
  const bool only_one = profile_.runs.empty() && profile_.models.size() == 1;
  const char* name = profile_.runs.empty() ? "(no model)" : "(outside runs)";
  return profile_.loose_model.emplace(only_one ? ModelId{0} : profile_.models.Add({.name = name}));
}

void Catalog::PlaceLooseWork() {
  const auto is_loose = [](const auto& work) {
    return !work.place.step && work.place.run == kNoRun;
  };
  if (std::any_of(profile_.held.kernels.begin(), profile_.held.kernels.end(), is_loose) ||
      std::any_of(profile_.held.jobs.begin(), profile_.held.jobs.end(), is_loose))
    LooseModel();
}

void Catalog::Apply(format::SourceId source, const format::Descriptions& descriptions) {
  const auto model = [&](std::uint32_t id) -> Model& {
    const ModelId found = FindModel(source, id);
    return profile_.models[found];
  };
  for (const format::ModelInfo& info : descriptions.models) {
    model(info.id).name = info.name;
    model(info.id).runtime = info.runtime;
    model(info.id).runtime_version = info.runtime_version;
  }
  for (const format::LayerInfo& info : descriptions.layers) AddLayer(source, info);
  for (const format::StepInfo& info : descriptions.steps)
    step_infos_[SourceKey(source, info.id)] = &info;
  for (const format::Edge& edge : descriptions.edges) AddEdge(source, edge);
  for (const format::NameInfo& info : descriptions.names) {
    const NameId name = FindName(source, info.id);
    if (name != kNoName) profile_.names[name] = info.name;
  }
  for (const format::InputsInfo& info : descriptions.inputs) {
    const InputsId id = FindInputs(source, info.id);
    for (const auto& [name, type] : info.tensors) profile_.inputs[id].push_back({name, type});
  }
  for (const format::CounterInfo& info : descriptions.counters) {
    const CounterId id = FindCounter(source, info.id);
    profile_.counters[id] = {info.backend,  info.category, info.name,       info.description,
                             info.unit,     info.device,   info.set,        info.core,
                             info.absolute, info.selected, info.unavailable};
    if (info.around)
      profile_.counters[id].around = static_cast<Counter::Level>(std::min(*info.around, 2U));
  }
  for (const auto& [id, key, value] : descriptions.properties) {
    (id == 0 ? profile_.properties : model(id).properties)[key] = value;
  }
  for (const auto& [id, message, data_lost] : descriptions.warnings) {
    std::vector<std::string>& warnings = id == 0 ? profile_.warnings : model(id).warnings;
    // Each process may have had the same thing to say.
    if (said_.emplace(id == 0 ? 0 : SourceKey(source, id), message).second)
      warnings.push_back(message);
    if (data_lost) profile_.complete = false;
  }
  if (const auto& samples = descriptions.overhead) {
    profile_.overhead = {Durations(samples->profiled_ns), Durations(samples->unprofiled_ns),
                         samples->paired};
  }
}

void Catalog::AddLayer(format::SourceId source, const format::LayerInfo& info) {
  // Subgraphs are stored densely, so an absurd number must not decide an allocation.
  constexpr std::uint32_t kMaxSubgraph = 1 << 16;
  const ModelId model = FindModel(source, info.model);

  Graph& graph = profile_.models[model].graph;
  const SubgraphId subgraph{std::min(info.subgraph, kMaxSubgraph)};
  while (graph.subgraphs.size() <= static_cast<std::size_t>(subgraph)) graph.subgraphs.Add({});

  const auto tensor = [&](const format::TensorInfo& given) {
    const auto [entry, is_new] = tensors_.try_emplace({model, given.name});
    if (is_new || given.name.empty() || graph.tensors[entry->second].type != given.type) {
      entry->second = graph.tensors.Add({.name = given.name, .type = given.type});
    }
    return entry->second;
  };
  Node node{.name = info.name, .type = info.type, .subgraph = subgraph, .index = info.index};
  for (const auto& [name, value] : info.attributes) node.attributes.push_back({name, value});
  for (const format::TensorInfo& input : info.inputs) node.inputs.push_back(tensor(input));
  for (const format::TensorInfo& output : info.outputs) node.outputs.push_back(tensor(output));
  const NodeId id = graph.nodes.Add(std::move(node));
  for (const TensorId output : graph.nodes[id].outputs) graph.tensors[output].producer = id;
  graph.subgraphs[subgraph].nodes.push_back(id);
  layers_[SourceKey(source, info.id)] = {model, id};
}

void Catalog::DescribeStep(format::SourceId source, const format::StepInfo& info, Step& step) {
  step.model = FindModel(source, info.model);
  step.name = info.name;
  step.type = info.type;
  step.backend = info.backend;
  step.launch_only = (info.flags & format::kStepLaunchOnly) != 0;
  step.waits = (info.flags & format::kStepWaits) != 0;
  step.inputs = Types(info.inputs);
  step.outputs = Types(info.outputs);
  if (info.shapes_for != 0) step.shapes_for = FindInputs(source, info.shapes_for);
  for (const std::uint32_t id : info.layers) {
    const auto layer = layers_.find(SourceKey(source, id));
    if (layer == layers_.end() || layer->second.first != step.model) continue;
    step.layers.push_back(layer->second.second);
  }
  if (!step.layers.empty()) step.kind = StepKind::kLayer;
  if ((info.flags & format::kStepInserted) != 0) step.kind = StepKind::kInserted;
}

// An edge is a tensor, named after its layer if that has no output of its own.
void Catalog::AddEdge(format::SourceId source, const format::Edge& edge) {
  const auto from = layers_.find(SourceKey(source, edge.from));
  const auto to = layers_.find(SourceKey(source, edge.to));
  if (from == layers_.end() || to == layers_.end() || from->second.first != to->second.first)
    return;
  Graph& graph = profile_.models[from->second.first].graph;
  Node& producer = graph.nodes[from->second.second];
  if (producer.outputs.empty()) {
    producer.outputs.push_back(
        graph.tensors.Add({.name = producer.name, .producer = from->second.second}));
  }
  std::vector<TensorId>& inputs = graph.nodes[to->second.second].inputs;
  if (std::find(inputs.begin(), inputs.end(), producer.outputs.front()) == inputs.end())
    inputs.push_back(producer.outputs.front());
}

// Each process has names of its own.
void Catalog::MergeEqualPhases() {
  std::map<std::string, NameId> first;
  for (Run& run : profile_.runs) {
    run.phase = first.try_emplace(profile_.names[run.phase], run.phase).first->second;
  }
}

}  // namespace opline
