#include "kit/hook/step_shapes.h"

#include <algorithm>

#include "kit/hook/lock.h"

namespace opline::hook {

void StepShapes::AddTensor(bool is_input, const char* data_type,
                           std::optional<std::span<const std::int64_t>> shape) {
  ++(is_input ? layout_.steps.back().inputs : layout_.steps.back().outputs);
  layout_.tensors.push_back({data_type, shape ? static_cast<std::int32_t>(shape->size()) : -1});
  for (const std::int64_t extent : shape.value_or(std::span<const std::int64_t>()))
    extents_.push_back(std::max<std::int64_t>(extent, -1));
}

void ShapePatterns::Describe(opline_id model, Known& known) {
  std::vector<opline_tensor> tensors(known.layout.tensors.size());
  std::vector<opline_step_shapes> steps;
  steps.reserve(known.layout.steps.size());
  const std::int64_t* extent = known.pattern.extents().data();
  std::size_t next = 0;
  for (const auto& [id, inputs, outputs] : known.layout.steps) {
    const opline_tensor* first = tensors.data() + next;
    steps.push_back({id, *extent++, first, inputs, first + inputs, outputs});
    for (const std::size_t end = next + inputs + outputs; next < end; ++next) {
      const auto [data_type, rank] = known.layout.tensors[next];
      tensors[next] = {.data_type = data_type, .shape = extent, .rank = rank};
      extent += std::max(rank, 0);
    }
  }
  described_tensors_ += steps.size() + tensors.size();
  known.id = opline_add_shapes(model, steps.data(), steps.size());
}

void ShapePatterns::Record(opline_id model, const StepShapes& run,
                           std::optional<std::uint64_t> inputs) {
  // These take about 10 MB.
  constexpr std::size_t kMostLayouts = 256, kMostTensors = 200'000, kMostInputs = 2048;
  std::vector<std::int64_t> sizes;
  sizes.reserve(OPLINE_MAX_SIZES);
  const Lock<ShapePatterns> lock;
  auto known = std::ranges::find(known_, run.layout_, &Known::layout);
  if (known == known_.end() || !known->pattern.Fit(run.extents_, sizes)) {
    if (described_tensors_ > kMostTensors) return;
    if (known == known_.end() && known_.size() == kMostLayouts) return;
    if (known == known_.end())
      known = known_.insert(known, {run.layout_, SizePattern(run.extents_)});
    known->pattern.Widen(run.extents_);
    known->pattern.Fit(run.extents_, sizes);
    Describe(model, *known);
  }
  opline_run_shapes(known->id, sizes.data(), sizes.size());
  if (!inputs) return;
  if (by_inputs_.size() == kMostInputs) by_inputs_.clear();
  by_inputs_[*inputs] = {known->id, sizes};
}

bool ShapePatterns::Remembers(std::uint64_t inputs) const {
  const Lock<ShapePatterns> lock;
  return by_inputs_.contains(inputs);
}

void ShapePatterns::RecordAgain(std::uint64_t inputs) const {
  const Lock<ShapePatterns> lock;
  if (const auto found = by_inputs_.find(inputs); found != by_inputs_.end())
    opline_run_shapes(found->second.id, found->second.sizes.data(), found->second.sizes.size());
}

}  // namespace opline::hook
