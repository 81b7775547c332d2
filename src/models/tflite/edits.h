#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

// Changes a TFLite model in place. Nothing moves, so its weights are not touched.
namespace opline::tflite {

// For as long as this lives, no tensor is marked as variable, and no operator lists intermediate
// tensors or inputs that it changes.
class HiddenState {
 public:
  explicit HiddenState(std::span<char> model);
  HiddenState(const HiddenState&) = delete;
  ~HiddenState();

  bool empty() const { return originals_.empty(); }

 private:
  void Clear(const void* address, std::size_t size);

  std::span<char> model_;
  std::vector<std::pair<std::size_t, char>> originals_;  // By offset.
};

// Takes tensors, given by their positions, out of the outputs of a subgraph and its signatures.
// Returns the outputs that it had, or nothing if the model is damaged.
std::optional<std::vector<std::int32_t>> RemoveOutputs(std::span<char> model, std::size_t number,
                                                       const std::set<std::int32_t>& tensors);

}  // namespace opline::tflite
