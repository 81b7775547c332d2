#pragma once

#include <opline/opline.h>

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "kit/hook/size_pattern.h"

// For a model whose shapes change from run to run. Describing its steps anew each time would take
// memory without end, so each run records only the few sizes that its shapes follow from.
namespace opline::hook {

// What the steps of one run worked on.
class StepShapes {
 public:
  void Clear() { layout_.steps.clear(), layout_.tensors.clear(), extents_.clear(); }
  std::size_t size() const { return layout_.steps.size(); }

  void AddStep(opline_id step, std::int64_t calls) {
    layout_.steps.push_back({step});
    extents_.push_back(calls);
  }
  // Of the last step, whose inputs come first. `data_type` must never be freed.
  void AddTensor(bool is_input, const char* data_type,
                 std::optional<std::span<const std::int64_t>> shape);

 private:
  friend class ShapePatterns;

  struct Step {
    opline_id id;
    std::uint32_t inputs = 0;
    std::uint32_t outputs = 0;
    bool operator==(const Step&) const = default;
  };
  struct Tensor {
    const char* data_type;
    std::int32_t rank;
    bool operator==(const Tensor&) const = default;
  };
  struct Layout {
    std::vector<Step> steps;
    std::vector<Tensor> tensors;
    bool operator==(const Layout&) const = default;
  };

  Layout layout_;
  std::vector<std::int64_t> extents_;  // For each step its calls, and then its tensors' extents.
};

// Of one model. Any thread may call it.
class ShapePatterns {
 public:
  // For the run that this thread has just ended. New patterns are dropped once there are too many.
  // Given a hash of the run's inputs, it remembers the shapes for them.
  void Record(opline_id model, const StepShapes& run, std::optional<std::uint64_t> inputs = {});
  bool Remembers(std::uint64_t inputs) const;
  // As Record, for a run that did not read its shapes.
  void RecordAgain(std::uint64_t inputs) const;

 private:
  struct Known {
    StepShapes::Layout layout;
    SizePattern pattern;
    opline_id id = 0;
  };

  struct Recorded {
    opline_id id;
    std::vector<std::int64_t> sizes;
  };

  void Describe(opline_id model, Known& known);

  std::vector<Known> known_;
  std::unordered_map<std::uint64_t, Recorded> by_inputs_;
  std::size_t described_tensors_ = 0;
};

}  // namespace opline::hook
