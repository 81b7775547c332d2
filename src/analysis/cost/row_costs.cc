#include "analysis/cost/row_costs.h"

#include <algorithm>
#include <map>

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
  RowCoster(const Profile& profile, const Selection& selection, const LayerCosts& costs,
            std::vector<Row>& rows)
      : profile_(profile),
        selection_(selection),
        graph_(costs.graph()),
        costs_(costs),
        rows_(rows),
        row_work_(profile, profile.models[selection.model.value_or(ModelId())], costs, rows) {}

  VaryingWork Fill(const Roofs& roofs) {
    VaryingWork varying = FindVaryingWork(profile_, selection_, rows_, row_work_);
    std::vector<WorkInRun> all;
    double weights = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      Row& row = rows_[i];
      if (row.kind == StepKind::kLayer)
        row.cost.parameters = costs_.ParametersOf(row_work_.OwnLayers(i));
      if (row.kind == StepKind::kInserted && !row.steps.empty()) row.cost.parameters = 0;
      const WorkInRun& work = all.emplace_back(
          HasDeclaredWork(row, varying) ? AsDeclared(row, varying) : ByLayers(i, varying));
      if (work.arithmetic) row.cost.flops = work.arithmetic->flops() * work.executions;
      if (!work.traffic) continue;
      row.cost.bytes = (work.traffic->weights + work.traffic->activations) * work.executions;
      if (work.traffic->tells_weights_apart)
        row.cost.weight_bytes = work.traffic->weights * work.executions;
      weights += work.traffic->weights;
    }
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (roofs.processor) CompareWithRoofline(all[i], weights, *roofs.processor, rows_[i]);
      if (roofs.gpu && rows_[i].device) CompareWithRoofline(all[i], *roofs.gpu, rows_[i]);
    }
    return varying;
  }

 private:
  struct WorkInRun : Work {
    double executions = 0;
  };

  bool InIntegers(const Row& row) const { return row_work_.InIntegers(row); }

  bool HasDeclaredWork(const Row& row, const VaryingWork& varying) const {
    return row.calls > 0 && std::ranges::any_of(row.steps, [&](StepId id) {
             return profile_.steps[id].work || varying.by_step.contains(id);
           });
  }

  // The mean of its executions.
  WorkInRun AsDeclared(const Row& row, const VaryingWork& varying) const {
    MeanWork mean;
    for (std::size_t i = 0; i < row.steps.size(); ++i) {
      const auto varied = varying.by_step.find(row.steps[i]);
      mean.Add(varied != varying.by_step.end() ? varied->second.work
                                               : profile_.steps[row.steps[i]].work.value_or(Work()),
               static_cast<double>(row.parts[i].executions));
    }
    return {mean.Mean(), mean.weight() / selection_.divisor()};
  }

  WorkInRun ByLayers(std::size_t position, const VaryingWork& varying) const {
    const Row& row = rows_[position];
    Work work = row_work_.Of(position, costs_, [&](StepId id) {
      return BytesCopied(profile_.steps[id].inputs, profile_.steps[id].outputs);
    });
    const Work varied = varying.by_row.empty() ? Work() : varying.by_row[position].value_or(Work());
    if (!work.arithmetic) work.arithmetic = varied.arithmetic;
    if (!work.traffic) work.traffic = varied.traffic;
    return {work, static_cast<double>(row.calls) / static_cast<double>(row.steps.size()) /
                      selection_.divisor()};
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
  void CompareWithRoofline(const WorkInRun& work, double all_weights, const Roof& roof,
                           Row& row) const {
    if (!work.arithmetic || !work.traffic || !Backend{row.backend_class}.is_on_cpu() || row.device)
      return;
    const std::optional<double> compute = ComputeSeconds(*work.arithmetic, roof, row);
    if (!compute) return;
    const double weights = work.traffic->weights, activations = work.traffic->activations;
    const double memory = weights / roof.BandwidthFor(all_weights + activations) +
                          activations / roof.BandwidthFor(activations);
    SetLeastTime(*compute, memory, work, row);
    const auto [multiply_adds, simple, functions] = *work.arithmetic;
    row.cost.has_few_multiply_adds = multiply_adds < simple + kSlotsPerFunction * functions;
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

  void CompareWithRoofline(const WorkInRun& work, const GpuRoof& roof, Row& row) const {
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
  static void SetLeastTime(double compute, double memory, const WorkInRun& work, Row& row) {
    const double least_ns = 1e9 * std::max(compute, memory);
    row.cost.least_ns = least_ns * work.executions;
    row.cost.least_compute_ns = 1e9 * compute * work.executions;
    row.cost.bound = least_ns < kStepOverheadNs
                         ? Bound::kOverhead
                         : (compute >= memory ? Bound::kCompute : Bound::kMemory);
  }

  const Profile& profile_;
  const Selection& selection_;
  const Graph& graph_;
  const LayerCosts& costs_;
  std::vector<Row>& rows_;
  RowWork row_work_;
};

}  // namespace

Cost CostOfLayer(const LayerCosts& costs, NodeId layer) {
  const std::optional<Arithmetic> work = costs.ArithmeticOf(layer);
  const std::optional<Traffic> traffic = costs.TrafficOf({&layer, 1});
  return {.flops = work ? std::optional(work->flops()) : std::nullopt,
          .bytes = traffic ? std::optional(traffic->weights + traffic->activations) : std::nullopt,
          .parameters = costs.ParametersOf({&layer, 1})};
}

VaryingWork AddCosts(const Profile& profile, const Selection& selection, const LayerCosts& costs,
                     const Roofs& roofs, std::vector<Row>& rows) {
  if (!selection.model || (!selection.averages && selection.runs.empty())) return {};
  return RowCoster(profile, selection, costs, rows).Fill(roofs);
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
    group.cost = {0, 0, 0, 0, std::nullopt, 0};
    std::map<Bound, double> time_by_bound;
    for (const auto& [row, steps] : parts) {
      for (const auto member :
           {&Cost::flops, &Cost::bytes, &Cost::parameters, &Cost::least_ns, &Cost::weight_bytes})
        Accumulate(group.cost.*member, row->cost.*member);
      if (row->cost.bound) time_by_bound[*row->cost.bound] += row->typical_ns.value_or(0);
    }
    constexpr double kMostOfIt = 0.8;
    for (const auto& [bound, time] : time_by_bound) {
      if (time >= kMostOfIt * group.typical_ns.value_or(0)) group.cost.bound = bound;
    }
  }
}

}  // namespace opline
