#include "analysis/cost/row_work.h"

#include <algorithm>

#include "base/strings.h"

namespace opline {

void MeanWork::Add(const Work& work, double weight) {
  if (weight <= 0) return;
  weight_ += weight;
  if (!work.arithmetic) sum_.arithmetic.reset();
  if (!work.traffic) sum_.traffic.reset();
  if (sum_.arithmetic && work.arithmetic) *sum_.arithmetic += *work.arithmetic * weight;
  if (!sum_.traffic || !work.traffic) return;
  sum_.traffic = {sum_.traffic->weights + work.traffic->weights * weight,
                  sum_.traffic->activations + work.traffic->activations * weight,
                  sum_.traffic->tells_weights_apart && work.traffic->tells_weights_apart};
}

Work MeanWork::Mean() const {
  if (weight_ == 0) return {};
  Work mean = sum_;
  if (mean.arithmetic) mean.arithmetic = *mean.arithmetic * (1 / weight_);
  if (mean.traffic) mean.traffic->weights /= weight_, mean.traffic->activations /= weight_;
  return mean;
}

// A layer that is in several rows counts in the one that it leads, or else in the first.
RowWork::RowWork(const Profile& profile, const Model& model, const LayerCosts& costs,
                 const std::vector<Row>& rows)
    : profile_(profile), model_(model), rows_(rows) {
  std::set<NodeId> counted;
  for (const Row& row : rows) {
    if (row.kind == StepKind::kLayer) counted.insert(row.layers.front());
    for (const StepId id : row.steps) {
      const Step& step = profile.steps[id];
      if (step.parent && !step.stand_in) parents_.insert(*step.parent);
    }
  }
  for (const Row& row : rows) {
    std::vector<NodeId>& own = own_layers_.emplace_back();
    if (row.kind != StepKind::kLayer) continue;
    for (const NodeId layer : row.layers) {
      if (layer == row.layers.front() ||
          (!costs.IsBookkeeping(layer) && counted.insert(layer).second))
        own.push_back(layer);
    }
  }
}

bool RowWork::InIntegers(const Row& row) const {
  return std::ranges::any_of(row.steps, [&](StepId id) {
    const Step& step = profile_.steps[id];
    return step.multiplies_integers ||
           (row.kind == StepKind::kLayer && !model_.BackendOf(step).dequantizes_weights &&
            model_.graph.nodes[row.layers.front()].facts.has_integer_weights.value_or(false));
  });
}

// Then its tensors are not stored as the model says, and its peak is not that of their type.
bool RowWork::RunsInOtherType(const Row& row) const {
  const Graph& graph = model_.graph;
  const std::string& own = graph.tensors[graph.nodes[row.layers.front()].Output(0)].type.data_type;
  return std::ranges::any_of(row.steps, [&](StepId id) {
    const std::string& precision = profile_.steps[id].precision;
    return Contains(precision, "float") && precision != own;
  });
}

// A loop or a branch computes nothing itself, as long as its body's steps have rows of their own.
bool RowWork::OnlyControls(const Row& row) const {
  const std::string& type = model_.graph.nodes[row.layers.front()].type;
  return row.steps.size() == 1 && parents_.contains(row.steps.front()) &&
         IsOneOf(AsciiLower(type), {"if", "loop", "scan", "while"});
}

Work RowWork::Of(std::size_t row, const LayerCosts& costs, const BytesOfStep& bytes_of) const {
  if (rows_[row].kind == StepKind::kLayer) return OfLayers(row, costs);
  const bool copies = rows_[row].kind == StepKind::kInserted && !rows_[row].steps.empty();
  return copies ? OfInserted(rows_[row], costs, bytes_of) : Work();
}

Work RowWork::OfLayers(std::size_t position, const LayerCosts& costs) const {
  const Row& row = rows_[position];
  Work work{Arithmetic(), costs.TrafficOf(row.layers, InIntegers(row))};
  if (RunsInOtherType(row)) work.traffic.reset();
  for (const NodeId layer : own_layers_[position]) {
    const bool leads = layer == row.layers.front();
    // Fused, these say only how the numbers are stored.
    if (!leads && IsOneOf(model_.graph.nodes[layer].type, {"QuantizeLinear", "DequantizeLinear"}))
      continue;
    if (leads && OnlyControls(row)) continue;
    const std::optional<Arithmetic> more = costs.ArithmeticOf(layer);
    if (!more) work.arithmetic.reset();
    if (work.arithmetic && more) *work.arithmetic += *more;
  }
  return work;
}

// An inserted step copies its result.
Work RowWork::OfInserted(const Row& row, const LayerCosts& costs,
                         const BytesOfStep& bytes_of) const {
  Traffic traffic;
  for (const StepId id : row.steps) {
    if (IsOneOf(profile_.steps[id].type, {"Reshape", "Squeeze", "Unsqueeze", "Flatten"})) continue;
    const std::optional<double> bytes = bytes_of(id);
    if (!bytes) return {Arithmetic()};
    traffic.activations += *bytes;
  }
  // A step shows the shapes of one run, which count only if the model's did.
  const Step& first = profile_.steps[row.steps.front()];
  if (first.layers.empty() || !costs.TrafficOf({first.layers.data(), 1})) return {Arithmetic()};
  return {Arithmetic(), traffic};
}

std::optional<double> BytesCopied(const std::vector<TensorType>& inputs,
                                  const std::vector<TensorType>& outputs) {
  if (inputs.empty() || outputs.empty()) return std::nullopt;
  const std::optional<double> read = BytesOf(inputs.front()), written = BytesOf(outputs.front());
  return read && written ? std::optional(*read + *written) : std::nullopt;
}

}  // namespace opline
