#include "analysis/cost/row_costs.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"

namespace opline {
namespace {

// About what it takes a runtime to start a step.
constexpr double kStepOverheadNs = 1000;
// A vector exponential or division takes about this many multiply-adds' time.
constexpr double kSlotsPerFunction = 10;

void Accumulate(std::optional<double>& sum, std::optional<double> more) {
  sum = sum && more ? std::optional(*sum + *more) : std::nullopt;
}

class RowCoster {
 public:
  RowCoster(const Profile& profile, const Selection& selection, const LayerCosts& costs)
      : profile_(profile),
        model_(profile.models[selection.model.value_or(ModelId())]),
        graph_(model_.graph),
        costs_(costs),
        runs_(selection.divisor()) {}

  void Fill(std::vector<Row>& rows, const Roofs& roofs) {
    // A layer that is in several rows counts in the one that it leads, or else in the first.
    for (const Row& row : rows) {
      if (row.kind == StepKind::kLayer) counted_.insert(row.layers.front());
      for (const StepId id : row.steps) {
        const Step& step = profile_.steps[id];
        if (step.parent && !step.stand_in) parents_.insert(*step.parent);
      }
    }
    std::vector<RowWork> all;
    double weights = 0;
    for (Row& row : rows) {
      RowWork& work = all.emplace_back(row.kind == StepKind::kLayer ? OfLayers(row) : OfSteps(row));
      if (HasDeclaredWork(row)) work = AsDeclared(row);
      if (work.arithmetic) row.cost.flops = work.arithmetic->flops() * work.executions;
      if (!work.traffic) continue;
      row.cost.bytes = (work.traffic->weights + work.traffic->activations) * work.executions;
      if (work.traffic->tells_weights_apart)
        row.cost.weight_bytes = work.traffic->weights * work.executions;
      weights += work.traffic->weights;
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (roofs.processor) CompareWithRoofline(all[i], weights, *roofs.processor, rows[i]);
      if (roofs.gpu && rows[i].device) CompareWithRoofline(all[i], *roofs.gpu, rows[i]);
    }
  }

 private:
  struct RowWork : Work {
    double executions = 0;  // Per run.
  };

  double ExecutionsOf(const Row& row) const {
    return static_cast<double>(row.calls) / static_cast<double>(row.steps.size()) / runs_;
  }

  bool InIntegers(const Row& row) const {
    const auto multiplies_integers = [&](StepId id) {
      const Step& step = profile_.steps[id];
      return step.multiplies_integers ||
             (row.kind == StepKind::kLayer && !model_.BackendOf(step).dequantizes_weights &&
              graph_.nodes[row.layers.front()].facts.has_integer_weights.value_or(false));
    };
    return std::any_of(row.steps.begin(), row.steps.end(), multiplies_integers);
  }

  bool HasDeclaredWork(const Row& row) const {
    return row.calls > 0 && std::any_of(row.steps.begin(), row.steps.end(), [&](StepId id) {
             return profile_.steps[id].work.has_value();
           });
  }

  // A loop or a branch computes nothing itself, as long as its body's steps have rows of their own.
  bool OnlyControls(const Row& row) const {
    const std::string& type = graph_.nodes[row.layers.front()].type;
    return IsOneOf(AsciiLower(type), {"if", "loop", "scan", "while"}) && row.steps.size() == 1 &&
           parents_.contains(row.steps.front());
  }

  RowWork OfLayers(Row& row) {
    RowWork work{{Arithmetic(), costs_.TrafficOf(row.layers, InIntegers(row))}, ExecutionsOf(row)};
    std::vector<NodeId> own;
    for (const NodeId layer : row.layers) {
      const bool leads = layer == row.layers.front();
      if (!leads && (costs_.IsBookkeeping(layer) || !counted_.insert(layer).second)) continue;
      own.push_back(layer);
      // Fused, these say only how the numbers are stored.
      if (!leads && IsOneOf(graph_.nodes[layer].type, {"QuantizeLinear", "DequantizeLinear"}))
        continue;
      if (leads && OnlyControls(row)) continue;
      const std::optional<Arithmetic> more = costs_.ArithmeticOf(layer);
      if (!more) work.arithmetic.reset();
      if (work.arithmetic) *work.arithmetic += *more;
    }
    row.cost.parameters = costs_.ParametersOf(own);
    return work;
  }

  // The mean of its executions.
  RowWork AsDeclared(const Row& row) const {
    RowWork work{{Arithmetic(), Traffic()}};
    double executions = 0;
    for (std::size_t i = 0; i < row.steps.size(); ++i)
      executions += static_cast<double>(row.parts[i].executions);
    work.executions = executions / runs_;
    for (std::size_t i = 0; i < row.steps.size(); ++i) {
      const double share = static_cast<double>(row.parts[i].executions) / executions;
      const auto [arithmetic, traffic] = profile_.steps[row.steps[i]].work.value_or(Work());
      if (!arithmetic) work.arithmetic.reset();
      if (!traffic) work.traffic.reset();
      if (work.arithmetic && arithmetic) *work.arithmetic += *arithmetic * share;
      if (work.traffic && traffic)
        work.traffic = {work.traffic->weights + traffic->weights * share,
                        work.traffic->activations + traffic->activations * share,
                        work.traffic->tells_weights_apart && traffic->tells_weights_apart};
    }
    return work;
  }

  // An inserted step copies its result.
  RowWork OfSteps(Row& row) const {
    if (row.kind != StepKind::kInserted || row.steps.empty()) return {};
    row.cost.parameters = 0;
    std::optional<double> bytes = 0;
    for (const StepId id : row.steps) {
      const Step& step = profile_.steps[id];
      if (IsOneOf(step.type, {"Reshape", "Squeeze", "Unsqueeze", "Flatten"})) continue;
      for (const auto* side : {&step.inputs, &step.outputs})
        Accumulate(bytes, side->empty() ? std::nullopt : BytesOf(side->front()));
    }
    // A step shows the shapes of its first run, which count only if the model's did.
    const Step& first = profile_.steps[row.steps.front()];
    if (first.layers.empty() || !costs_.TrafficOf({first.layers.data(), 1})) bytes.reset();
    return {{Arithmetic(), bytes ? std::optional(Traffic{0, *bytes}) : std::nullopt},
            ExecutionsOf(row)};
  }

  std::optional<double> ComputeSeconds(const Arithmetic& work, const Roof& roof,
                                       const Row& row) const {
    // At lower accuracy levels, this one unpacks its weights and multiplies floats.
    const auto unpacks = [&](NodeId id) {
      const Node& layer = graph_.nodes[id];
      return layer.type == "MatMulNBits" && layer.Get<std::int64_t>("accuracy_level", 0) != 4;
    };
    const bool is_quantized =
        InIntegers(row) && std::none_of(row.layers.begin(), row.layers.end(), unpacks);
    const bool is_double =
        !row.layers.empty() &&
        graph_.tensors[graph_.nodes[row.layers.front()].Output(0)].type.data_type == "float64";
    const double peak = roof.float32_flops / (is_double ? 2 : 1);
    if (is_quantized && !roof.int8_ops) return std::nullopt;
    // The other operations can run beside the multiply-adds.
    return std::max(2 * work.multiply_adds / (is_quantized ? *roof.int8_ops : peak),
                    2 * (work.simple + kSlotsPerFunction * work.functions) / peak);
  }

  // Between two uses of a weight, all the others pass through the caches.
  void CompareWithRoofline(const RowWork& work, double all_weights, const Roof& roof,
                           Row& row) const {
    if (!work.arithmetic || !work.traffic || !Backend{row.backend_class}.is_on_cpu() || row.device)
      return;
    const std::optional<double> compute = ComputeSeconds(*work.arithmetic, roof, row);
    if (!compute) return;
    const double weights = work.traffic->weights, activations = work.traffic->activations;
    const double memory = weights / roof.BandwidthFor(all_weights + activations) +
                          activations / roof.BandwidthFor(activations);
    SetLeastTime(*compute, memory, work, row);
  }

  // Of its result, which under autocast is the type that it computed in.
  std::string_view DataTypeOf(const Row& row) const {
    if (InIntegers(row)) return "int8";
    const Step* step = row.steps.empty() ? nullptr : &profile_.steps[row.steps.front()];
    if (step != nullptr && !step->outputs.empty()) return step->outputs.front().data_type;
    if (step != nullptr && !step->inputs.empty()) return step->inputs.front().data_type;
    if (row.layers.empty()) return "";
    return graph_.tensors[graph_.nodes[row.layers.front()].Output(0)].type.data_type;
  }

  void CompareWithRoofline(const RowWork& work, const GpuRoof& roof, Row& row) const {
    if (!work.arithmetic || !work.traffic) return;
    // Without arithmetic it is a transfer over another bus, or its kernels' work was never
    // described.
    if (work.arithmetic->flops() == 0 && (row.launches.bytes > 0 || row.cost.bytes == 0)) return;
    const auto [multiply_adds, simple, functions] = *work.arithmetic;
    const std::optional<double> peak = roof.TensorFlops(DataTypeOf(row));
    if (!peak && multiply_adds > 0) return;
    SetLeastTime(
        std::max(2 * multiply_adds / peak.value_or(1), (simple + functions) / roof.float32_flops),
        (work.traffic->weights + work.traffic->activations) / roof.bytes_per_second, work, row);
  }

  // Both are in seconds, for one execution.
  static void SetLeastTime(double compute, double memory, const RowWork& work, Row& row) {
    const double least_ns = 1e9 * std::max(compute, memory);
    row.cost.least_ns = least_ns * work.executions;
    row.cost.least_compute_ns = 1e9 * compute * work.executions;
    row.cost.bound = least_ns < kStepOverheadNs
                         ? Bound::kOverhead
                         : (compute >= memory ? Bound::kCompute : Bound::kMemory);
  }

  const Profile& profile_;
  const Model& model_;
  const Graph& graph_;
  const LayerCosts& costs_;
  double runs_;
  std::set<NodeId> counted_;
  std::set<StepId> parents_;  // Other steps ran inside these.
};

}  // namespace

Cost CostOfLayer(const LayerCosts& costs, NodeId layer) {
  const std::optional<Arithmetic> work = costs.ArithmeticOf(layer);
  const std::optional<Traffic> traffic = costs.TrafficOf({&layer, 1});
  return {.flops = work ? std::optional(work->flops()) : std::nullopt,
          .bytes = traffic ? std::optional(traffic->weights + traffic->activations) : std::nullopt,
          .parameters = costs.ParametersOf({&layer, 1})};
}

void AddCosts(const Profile& profile, const Selection& selection, const LayerCosts& costs,
              const Roofs& roofs, std::vector<Row>& rows) {
  if (selection.model && (selection.averages || !selection.runs.empty()))
    RowCoster(profile, selection, costs).Fill(rows, roofs);
}

void SumCosts(const std::vector<Row>& by_layer, std::vector<Row>& groups) {
  std::map<StepId, const Row*> owners;
  for (const Row& row : by_layer) {
    for (const StepId step : row.steps) owners[step] = &row;
  }
  for (Row& group : groups) {
    std::map<const Row*, std::size_t> parts;
    for (const StepId step : group.steps) ++parts[owners[step]];
    const auto is_partial = [](const auto& part) {
      return part.first == nullptr || part.second != part.first->steps.size();
    };
    if (parts.empty() && group.subtree)
      group.cost = {0, 0, 0, std::nullopt, std::nullopt, 0};  // It only holds other modules.
    if (parts.empty() || group.kernel || std::any_of(parts.begin(), parts.end(), is_partial))
      continue;
    group.cost = {0, 0, 0, 0, parts.begin()->first->cost.bound, 0};
    for (const auto& [row, steps] : parts) {
      for (const auto member :
           {&Cost::flops, &Cost::bytes, &Cost::parameters, &Cost::least_ns, &Cost::weight_bytes})
        Accumulate(group.cost.*member, row->cost.*member);
      if (row->cost.bound != group.cost.bound) group.cost.bound.reset();
    }
  }
}

}  // namespace opline
