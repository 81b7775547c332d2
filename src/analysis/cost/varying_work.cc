#include "analysis/cost/varying_work.h"

#include <algorithm>
#include <unordered_map>

#include "analysis/cost/shape_groups.h"
#include "base/id_map.h"
#include "graph/resized_layer.h"

namespace opline {
namespace {

// Of a step's executions, the share whose shapes must be known.
constexpr double kLeastCover = 0.99;

// Working out one layer takes about 10 us.
std::size_t MostGroups(const Graph& graph) {
  constexpr std::size_t kMostLayers = 100'000, kFewest = 48, kMost = 512;
  return std::clamp(kMostLayers / (graph.nodes.size() + 1), kFewest, kMost);
}

class StepAverager {
 public:
  StepAverager(const Profile& profile, const Model& model) : profile_(profile), model_(model) {}

  void Add(const ShapeGroup& group) {
    const Run run = profile_.runs[group.example];
    const Sizes& sizes = profile_.sizes[run.shape_sizes];
    for (const RunShapes::OfStep& one : profile_.shapes[run.shapes.value_or(ShapesId())].steps) {
      if (profile_.steps[one.step].model != run.model) continue;
      Step step = profile_.steps[one.step];
      step.inputs = WithSizes(one.inputs, sizes);
      step.outputs = WithSizes(one.outputs, sizes);
      const bool is_free = step.inputs.empty() && step.outputs.empty();
      const Work work = is_free ? Work{Arithmetic(), Traffic()} : WorkOf(step);
      const auto calls = static_cast<double>(WithSizes(one.calls, sizes));
      const std::optional<Shape> output =
          step.outputs.empty() ? std::nullopt : step.outputs.front().shape;
      Means& means = steps_.Get(one.step, [&] { return Means{.output = output}; });
      means.read.Add(work, calls * group.read_runs);
      means.all.Add(work, calls * (group.read_runs + group.unread_runs));
      KeepCommon(means.output, output);
    }
  }

  void Finish(const std::vector<Row>& rows, VaryingWork& result) const {
    for (const Row& row : rows) {
      for (std::size_t i = 0; i < row.parts.size(); ++i) {
        const Means* means = steps_.Find(row.steps[i]);
        if (means == nullptr) continue;
        const double needed = kLeastCover * static_cast<double>(row.parts[i].executions);
        const MeanWork& mean = means->read.weight() >= needed ? means->read : means->all;
        if (mean.weight() >= needed) result.by_step[row.steps[i]] = {mean.Mean(), means->output};
        if (mean.weight() < needed) result.lacks_shapes = true;
      }
    }
  }

 private:
  struct Means {
    MeanWork read{};
    MeanWork all{};
    std::optional<Shape> output;
  };

  // Only its runtime knows the shapes inside a step that fuses layers.
  Work WorkOf(const Step& step) const {
    if (model_.work_of_step != nullptr) return model_.work_of_step(model_.graph, step);
    if (step.kind == StepKind::kInserted) {
      const std::optional<double> bytes = BytesCopied(step.inputs, step.outputs);
      return {Arithmetic(), bytes ? std::optional(Traffic{.activations = *bytes}) : std::nullopt};
    }
    if (step.layers.size() != 1) return {};
    return WorkOfResized(model_.graph, step.layers.front(), step.inputs, step.outputs);
  }

  const Profile& profile_;
  const Model& model_;
  IdMap<StepId, Means> steps_;
};

class GraphAverager {
 public:
  GraphAverager(const Profile& profile, const Model& model, const std::vector<Row>& rows,
                const RowWork& row_work)
      : profile_(profile),
        model_(model),
        rows_(rows),
        row_work_(row_work),
        sized_(std::make_shared<SizedGraph>(model.graph)),
        by_row_(rows.size()),
        by_layer_(model.graph.nodes.size()) {}

  void Add(const ShapeGroup& group) {
    const Run run = profile_.runs[group.example];
    const RunShapes& shapes = profile_.shapes[run.shapes.value_or(ShapesId())];
    if (std::ranges::none_of(shapes.tensors, &RunShapes::OfTensor::depends_on_values))
      return Add(run, shapes, group.read_runs + group.unread_runs, true);
    Add(run, shapes, group.read_runs, true);
    Add(run, shapes, group.unread_runs, false);
  }

  void Finish(const ShapeGroups& groups, VaryingWork& result) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const auto executions =
          static_cast<double>(rows_[i].parts.empty() ? 0 : rows_[i].parts.front().executions);
      const bool is_covered = by_row_[i].weight() >= kLeastCover * executions && executions > 0;
      result.by_row.push_back(is_covered ? std::optional(by_row_[i].Mean()) : std::nullopt);
      if (!is_covered && executions > 0 && groups.miss_runs) result.lacks_shapes = true;
    }
    if (result.lacks_shapes || common_.empty()) return;
    Graph& graph = sized_->graph;
    for (const TensorId id : graph.tensors.ids()) graph.tensors[id].type = common_[id];
    for (const NodeId id : graph.nodes.ids())
      graph.nodes[id].facts.arithmetic = by_layer_[id].Mean().arithmetic;
    result.layer_costs = {sized_, &sized_->costs};
  }

 private:
  struct SizedGraph {
    explicit SizedGraph(Graph given) : graph(std::move(given)) {}
    Graph graph;
    LayerCosts costs{graph};
  };

  void SetShapes(const Run& run, const RunShapes& shapes, bool knows_values) {
    Graph& graph = sized_->graph;
    for (const TensorId id : graph.tensors.ids())
      graph.tensors[id].type = model_.graph.tensors[id].type;
    std::unordered_map<std::string_view, TensorId> inputs;
    for (const TensorId id : graph.subgraphs[kMainGraph].inputs)
      inputs[graph.tensors[id].name] = id;
    for (const auto& [name, type] : profile_.InputsOf(run)) {
      if (inputs.contains(name)) FillIn(graph.tensors[inputs[name]].type, type);
    }
    for (const auto& [id, type, depends_on_values] : shapes.tensors) {
      if (static_cast<std::size_t>(id) < graph.tensors.size() &&
          (knows_values || !depends_on_values))
        FillIn(graph.tensors[id].type, WithSizes(type, profile_.sizes[run.shape_sizes]));
    }
    model_.complete_shapes(graph);
  }

  void Add(const Run& run, const RunShapes& shapes, double runs, bool knows_values) {
    if (runs == 0) return;
    SetShapes(run, shapes, knows_values);
    const Sizes& sizes = profile_.sizes[run.shape_sizes];
    IdMap<StepId, const RunShapes::OfStep*> steps;
    for (const RunShapes::OfStep& step : shapes.steps) steps[step.step] = &step;
    const auto bytes_of = [&](StepId id) {
      const RunShapes::OfStep* step = steps[id];
      return step == nullptr
                 ? std::nullopt
                 : BytesCopied(WithSizes(step->inputs, sizes), WithSizes(step->outputs, sizes));
    };
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const RunShapes::OfStep* step = rows_[i].steps.empty() ? nullptr : steps[rows_[i].steps[0]];
      if (step == nullptr) continue;
      const double weight = runs * static_cast<double>(WithSizes(step->calls, sizes));
      by_row_[i].Add(row_work_.Of(i, sized_->costs, bytes_of), weight);
      for (const NodeId layer : rows_[i].layers)
        by_layer_[layer].Add({sized_->costs.ArithmeticOf(layer)}, weight);
    }
    const Graph& graph = sized_->graph;
    const bool is_first = common_.empty();
    for (const TensorId id : graph.tensors.ids()) {
      if (is_first) common_.Add(graph.tensors[id].type);
      KeepCommon(common_[id].shape, graph.tensors[id].type.shape);
    }
  }

  const Profile& profile_;
  const Model& model_;
  const std::vector<Row>& rows_;
  const RowWork& row_work_;
  std::shared_ptr<SizedGraph> sized_;
  std::vector<MeanWork> by_row_;
  IdVector<NodeId, MeanWork> by_layer_;
  IdVector<TensorId, TensorType> common_;
};

}  // namespace

VaryingWork FindVaryingWork(const Profile& profile, const Selection& selection,
                            const std::vector<Row>& rows, const RowWork& row_work) {
  const Model& model = profile.models[selection.model.value_or(ModelId())];
  const auto has_tensors = [&](const RunShapes& shapes) {
    return !shapes.tensors.empty() && !shapes.steps.empty() &&
           profile.steps[shapes.steps.front().step].model == selection.model;
  };
  const bool is_by_graph = model.complete_shapes != nullptr &&
                           std::any_of(profile.shapes.begin(), profile.shapes.end(), has_tensors);
  if (profile.shapes.empty() ||
      (!is_by_graph && model.work_of_step == nullptr && !model.graph.format.empty()))
    return {};
  const ShapeGroups groups = GroupRunsByShapes(profile, selection, MostGroups(model.graph));
  VaryingWork result{.is_approximate = groups.are_merged};
  if (is_by_graph) {
    GraphAverager averager(profile, model, rows, row_work);
    for (const ShapeGroup& group : groups.list) averager.Add(group);
    averager.Finish(groups, result);
  } else {
    StepAverager averager(profile, model);
    for (const ShapeGroup& group : groups.list) averager.Add(group);
    averager.Finish(rows, result);
  }
  return result;
}

}  // namespace opline
