#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor_type.h"
#include "kit/hook/python_api.h"
#include "runtimes/pytorch/hook/core.h"

// Reads tensors straight from PyTorch's objects. Its own getters print errors for some tensors.
namespace opline::pytorch {

// What decides an operator's cost, in a form that is quick to copy and compare.
struct TensorForm {
  static constexpr std::size_t kMostAxes = 8;

  std::optional<std::span<const std::int64_t>> shape() const;
  const char* DataType() const;
  TensorType Type() const;
  // "cpu", "cuda"
  const char* Device() const;
  void AppendTo(std::string& key) const;
  bool is_on_cpu() const { return device == 0; }
  bool is_mask() const;
  bool operator==(const TensorForm&) const = default;

  std::uint8_t data_type = 0;
  std::int8_t device = 0;
  std::int8_t rank = -1;  // If it is unknown.
  std::array<std::int64_t, kMostAxes> extents{};
};

struct SeenTensor {
  const void* address = nullptr;
  const void* storage = nullptr;
  TensorForm form;
};
using SeenTensors = std::vector<SeenTensor>;

// Where things lie differs from version to version, so it is found by watching known calls. Between
// these two, the caller runs `x.transpose(1, 2)` and `torch.broadcast_tensors(x)`, where x has
// 3x5x7 elements of float64. The second returns what was not as expected, if anything.
void BeginCheck(const hook::PyObject* x, const void* tensor, const void* storage);
std::string EndCheck();

// The rest needs that check to have passed. Lists of tensors are flattened.
void ReadInputs(const Record& record, SeenTensors& tensors);
void ReadOutputs(const Record& record, SeenTensors& tensors);
// Empty if there is none among the inputs.
Shape FirstListOfIntegers(const Record& record);
// Of a node of the backward pass: what Core::next_node was when it was made.
std::uint64_t NumberOfNode(const Record& record);
SeenTensor TensorIn(const hook::PyObject* object);

}  // namespace opline::pytorch
