#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "kit/hook/symbols.h"
#include "kit/hook/tensors.h"

// Reads Arm NN's layers through its own accessors, which have stayed the same while the classes
// have changed.
namespace opline::armnn {

// "Convolution2d", from a Graph::LayerInGraph<Convolution2dLayer>.
std::string TypeOfLayer(const void* layer);

struct LayerApi {
  static LayerApi From(hook::Symbols& symbols);

  using Count = unsigned(const void* object);
  using Part = const void*(const void* object);
  using NumberedPart = const void*(const void* layer, unsigned number);

  const char* (*name)(const void* layer);
  Count *count_inputs, *count_outputs;
  NumberedPart *input_slot, *output_slot;
  Part *source_of_input, *info_of_output;
  Count *rank, *count_elements, *count_bytes;
  unsigned (*extent)(const void* shape, unsigned axis);
  void (*make_info)(void* info, unsigned rank, const unsigned* extents, int type, float scale,
                    int offset, bool is_constant);
  void (*destroy_info)(void* info);
};

// The tensors of one network.
class TensorReader {
 public:
  explicit TensorReader(const LayerApi& api);

  // False if a TensorInfo is not as we know it. Then tensors have only their names.
  bool knows_layout() const { return type_at_.has_value(); }
  std::vector<hook::NamedTensor> InputsOf(const void* layer);
  std::vector<hook::NamedTensor> OutputsOf(const void* layer, bool are_weights);

 private:
  hook::NamedTensor& TensorAt(const void* output_slot);
  TensorType TypeOf(const void* info) const;

  const LayerApi& api_;
  std::optional<std::size_t> type_at_;  // In words of 32 bits.
  std::unordered_map<const void*, hook::NamedTensor> tensors_;
};

}  // namespace opline::armnn
