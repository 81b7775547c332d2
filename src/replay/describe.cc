#include "replay/describe.h"

#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "base/strings.h"

namespace opline::replay {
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

Work WorkOf(const format::CostInfo& cost) {
  const auto known = [](std::uint64_t bits) {
    const auto amount = std::bit_cast<double>(bits);
    return amount >= 0 && std::isfinite(amount) ? std::optional(amount) : std::nullopt;
  };
  Work work;
  if (const auto flops = known(cost.flops)) work.arithmetic = {*flops / 2};
  if (const auto bytes = known(cost.bytes)) {
    const std::optional<double> weights = known(cost.weight_bytes);
    const double part = std::min(weights.value_or(0), *bytes);
    work.traffic = {part, *bytes - part, weights.has_value()};
  }
  return work;
}

class Describer {
 public:
  Describer(const Pools& pools, Catalog& catalog, Profile& profile)
      : pools_(pools), catalog_(catalog), profile_(profile) {}

  void Apply(format::SourceId source, const format::Descriptions& descriptions);
  void DescribeSteps();

 private:
  void AddLayer(format::SourceId source, const format::LayerInfo& info);
  void DescribeStep(format::SourceId source, const format::StepInfo& info, Step& step);
  void AddEdge(format::SourceId source, const format::Edge& edge);
  void AddShapes(format::SourceId source, const format::ShapesInfo& info);
  static void AddLoad(const format::LoadInfo& info, Model& model);
  void AddFootprint(format::SourceId source, const format::FootprintInfo& info);

  const Pools& pools_;
  Catalog& catalog_;
  Profile& profile_;
  std::unordered_map<std::uint64_t, std::pair<ModelId, NodeId>> layers_;  // By source and id.
  std::map<std::pair<ModelId, std::string>, TensorId> tensors_;
  std::set<std::pair<std::uint64_t, std::string>> said_;
};

void Describer::Apply(format::SourceId source, const format::Descriptions& descriptions) {
  const auto model = [&](std::uint32_t id) -> Model& {
    const ModelId found = catalog_.FindModel(source, id);
    return profile_.models[found];
  };
  for (const format::ModelInfo& info : descriptions.models) {
    model(info.id).name = info.name;
    model(info.id).runtime = info.runtime;
    model(info.id).runtime_version = info.runtime_version;
  }
  for (const format::LayerInfo& info : descriptions.layers) {
    if (!pools_.IsCopy(source, info.id)) AddLayer(source, info);
  }
  for (const format::BackendInfo& info : descriptions.backends) {
    model(info.model).backends[info.name] = {
        BackendClassNumbered(info.kind),
        std::clamp(Nanos(info.timer_resolution_ns), Nanos(0), kLongestDuration)};
  }
  for (const format::GraphFile& file : descriptions.graphs) {
    if (!pools_.IsCopy(source, file.model))
      model(file.model)
          .attached.push_back({file.role == format::GraphRole::kExecuted, file.format, file.bytes});
  }
  for (const format::Edge& edge : descriptions.edges) AddEdge(source, edge);
  for (const format::NameInfo& info : descriptions.names) {
    const NameId name = catalog_.FindName(source, info.id);
    if (name != kNoName) profile_.names[name] = info.name;
  }
  for (const format::InputsInfo& info : descriptions.inputs) {
    const InputsId id = catalog_.FindInputs(source, info.id);
    for (const auto& [name, type] : info.tensors) profile_.inputs[id].push_back({name, type});
  }
  for (const format::ShapesInfo& info : descriptions.shapes) AddShapes(source, info);
  for (const format::LoadInfo& info : descriptions.loads) {
    if (!pools_.IsCopy(source, info.model)) AddLoad(info, model(info.model));
  }
  for (const format::FootprintInfo& info : descriptions.footprints) AddFootprint(source, info);
  for (const auto& [id, kind, function] : descriptions.code_sites) {
    if (const std::optional<SiteId> site = catalog_.SiteInUse(id))
      profile_.sites[*site] = {CodeKindNumbered(kind), function};
  }
  for (const format::CounterInfo& info : descriptions.counters) {
    const CounterId id = catalog_.FindCounter(source, info.id);
    profile_.counters[id] = {info.backend,  info.category, info.name,       info.description,
                             info.unit,     info.device,   info.set,        info.core,
                             info.absolute, info.selected, info.unavailable};
    if (info.around)
      profile_.counters[id].around = static_cast<Counter::Level>(std::min(*info.around, 2U));
  }
  for (const auto& [id, key, value] : descriptions.properties) {
    if (id != 0) model(id).properties[key] = value;
  }
  for (const auto& [id, message, data_lost] : descriptions.warnings) {
    std::vector<std::string>& warnings = id == 0 ? profile_.warnings : model(id).warnings;
    // Each process may have had the same thing to say.
    if (said_.emplace(id == 0 ? 0 : pools_.Shared(source, id), message).second)
      warnings.push_back(message);
    if (data_lost) profile_.complete = false;
  }
  if (const auto& samples = descriptions.overhead) {
    profile_.overhead = {Durations(samples->profiled_ns), Durations(samples->unprofiled_ns),
                         samples->paired};
  }
}

void Describer::AddLayer(format::SourceId source, const format::LayerInfo& info) {
  // Subgraphs are stored densely, so an absurd number must not decide an allocation.
  constexpr std::uint32_t kMaxSubgraph = 1 << 16;
  const ModelId model = catalog_.FindModel(source, info.model);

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
  Node node{
      .name = info.name,
      .type = info.type,
      .subgraph = subgraph,
      .index = info.index,
      .facts = {OperatorKindNumbered(info.kind), info.module, info.module_class, info.source}};
  for (const auto& [name, value] : info.attributes) node.attributes.push_back({name, value});
  for (const format::TensorInfo& input : info.inputs) node.inputs.push_back(tensor(input));
  for (std::size_t i = 0; i < std::min<std::size_t>(node.inputs.size(), 64); ++i) {
    if ((info.weight_inputs >> i & 1) != 0) graph.tensors[node.inputs[i]].is_initializer = true;
  }
  for (const format::TensorInfo& output : info.outputs) node.outputs.push_back(tensor(output));
  const NodeId id = graph.nodes.Add(std::move(node));
  for (const TensorId output : graph.nodes[id].outputs) graph.tensors[output].producer = id;
  graph.subgraphs[subgraph].nodes.push_back(id);
  layers_[SourceKey(source, info.id)] = {model, id};
}

void Describer::DescribeStep(format::SourceId source, const format::StepInfo& info, Step& step) {
  step.name = info.name;
  step.type = info.type;
  step.backend = info.backend;
  step.launch_only = (info.flags & format::kStepLaunchOnly) != 0;
  step.waits = (info.flags & format::kStepWaits) != 0;
  step.inputs = Types(info.inputs);
  step.outputs = Types(info.outputs);
  if (info.cost) step.work = WorkOf(*info.cost);
  if (info.shapes_for != 0) step.shapes_for = catalog_.FindInputs(source, info.shapes_for);
  for (const std::uint32_t id : info.layers) {
    const auto layer = layers_.find(pools_.Shared(source, id));
    if (layer == layers_.end() || layer->second.first != step.model) continue;
    step.layers.push_back(layer->second.second);
  }
  if (!step.layers.empty()) step.kind = StepKind::kLayer;
  if ((info.flags & format::kStepInserted) != 0) step.kind = StepKind::kInserted;
}

// An edge is a tensor, named after its layer if that has no output of its own.
void Describer::AddEdge(format::SourceId source, const format::Edge& edge) {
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

void Describer::AddShapes(format::SourceId source, const format::ShapesInfo& info) {
  const std::optional<ShapesId> id = catalog_.ShapesInUse(source, info.id);
  if (!id) return;
  for (const format::StepShapesInfo& step : info.steps) {
    RunShapes::OfStep shapes{catalog_.FindStep(source, step.step), step.calls};
    for (const format::TensorInfo& tensor : step.inputs) shapes.inputs.push_back(tensor.type);
    for (const format::TensorInfo& tensor : step.outputs) shapes.outputs.push_back(tensor.type);
    profile_.shapes[*id].steps.push_back(std::move(shapes));
  }
}

void Describer::AddLoad(const format::LoadInfo& info, Model& model) {
  Loading& loading = model.loading ? *model.loading : model.loading.emplace();
  for (const auto& [kind, name, duration_ns] : info.phases)
    loading.Add(Loading::KindNumbered(kind), name, Nanos(duration_ns));
  if (info.page_faults) loading.page_faults = loading.page_faults.value_or(0) + *info.page_faults;
}

void Describer::AddFootprint(format::SourceId source, const format::FootprintInfo& info) {
  const ModelId model = catalog_.FindModel(source, info.model);
  Footprint footprint{Nanos(std::clamp<std::int64_t>(info.time_ns, 0, kMaxTimeNs - 1)),
                      info.is_planned};
  for (const std::uint32_t step : info.steps)
    footprint.steps.push_back(catalog_.FindStep(source, step));
  for (const auto& [bytes, first, last, is_scratch] : info.blocks)
    footprint.blocks.push_back({bytes, first, last, is_scratch});
  const auto is_own = [&](StepId step) { return profile_.steps[step].model == model; };
  if (footprint.IsSound() && std::ranges::all_of(footprint.steps, is_own)) {
    profile_.models[model].footprints.push_back(std::move(footprint));
  } else if (said_.emplace(pools_.Shared(source, info.model), "footprint").second) {
    profile_.models[model].warnings.emplace_back(
        "a footprint was ignored, as its blocks do not fit its steps");
  }
}

void Describer::DescribeSteps() {
  std::size_t undescribed = 0;
  for (const StepId id : profile_.steps.ids()) {
    const Catalog::StepSource& origin = catalog_.SourceOf(id);
    if (profile_.steps[id].stand_in) continue;
    if (origin.info != nullptr) {
      DescribeStep(origin.source, *origin.info, profile_.steps[id]);
    } else {
      ++undescribed;
    }
  }
  if (undescribed > 0) {
    profile_.warnings.push_back(Count(undescribed, "step") +
                                " ran under an id that was never described");
  }
}

// Each process has names of its own.
void MergeEqualPhases(Profile& profile) {
  std::map<std::string_view, NameId> first;
  IdMap<NameId, NameId> merged;
  for (Run& run : profile.runs) {
    run.phase = merged.Get(run.phase, [&] {
      return first.try_emplace(profile.names[run.phase], run.phase).first->second;
    });
  }
}

}  // namespace

void DescribeRecording(const std::vector<DescriptionBatch>& batches, Profile& profile) {
  for (const DescriptionBatch& batch : batches) {
    if (const auto& process = batch.descriptions.process)
      profile.processes[ProcessId{batch.source}].pid = process->pid;
    for (const auto& [model, key, value] : batch.descriptions.properties) {
      if (model == 0) profile.properties[key] = value;
    }
  }
}

void Describe(const std::vector<DescriptionBatch>& batches, const Pools& pools, Catalog& catalog,
              Profile& profile) {
  Describer describer(pools, catalog, profile);
  for (const auto& [source, descriptions] : batches) describer.Apply(source, descriptions);
  describer.DescribeSteps();
  for (Model& model : profile.models) model.graph.FindInputsBesideWeights();
  DescribeFindsOfSurvey(catalog, profile);
}

void DescribeFindsOfSurvey(const Catalog& catalog, Profile& profile) {
  for (const StepId id : profile.steps.ids()) {
    if (!profile.steps[id].stand_in) continue;
    profile.steps[id].name = profile.names[catalog.SourceOf(id).stand_in_name];
    if (profile.steps[id].model == Catalog::kLooseModel)
      profile.steps[id].model = EnsureLooseModel(profile);
  }
  MergeEqualPhases(profile);
}

// A program that marks no runs has only one account to give.
ModelId EnsureLooseModel(Profile& profile) {
  if (profile.loose_model) return *profile.loose_model;
  const bool only_one = profile.runs.empty() && profile.models.size() == 1;
  const char* name = profile.runs.empty() ? "(no model)" : "(outside runs)";
  return profile.loose_model.emplace(only_one ? ModelId{0} : profile.models.Add({.name = name}));
}

}  // namespace opline::replay
