#include "runtimes/armnn/hook/layers.h"

#include <array>

#include "kit/hook/classes.h"

namespace opline::armnn {
namespace {

// Has Arm NN make a TensorInfo of each of two types, and sees where they differ. That also shows
// whether one begins with its shape.
std::optional<std::size_t> FindDataType(const LayerApi& api) {
  constexpr std::array<unsigned, 3> kShape = {7, 11, 13};
  constexpr std::array<unsigned, 2> kTypes = {2, 3};
  alignas(16) std::array<std::array<unsigned, 128>, 2> infos{};
  for (const int i : {0, 1})
    api.make_info(&infos[i], kShape.size(), kShape.data(), static_cast<int>(kTypes[i]), 0, 0,
                  false);
  const auto [first, second] = std::ranges::mismatch(infos[0], infos[1]);
  const bool is_known = std::equal(kShape.begin(), kShape.end(), infos[0].begin()) &&
                        first != infos[0].end() && *first == kTypes[0] && *second == kTypes[1];
  const std::size_t position = first - infos[0].begin();
  for (auto& info : infos) {
    if (api.destroy_info != nullptr) api.destroy_info(&info);
  }
  return is_known ? std::optional(position) : std::nullopt;
}

}  // namespace

std::string TypeOfLayer(const void* layer) {
  const std::string name = hook::ClassOf(layer);
  std::string_view type = name;
  if (RemoveSuffix(type, ">")) type.remove_prefix(type.find('<') + 1);
  type = hook::Unqualified(type);
  RemoveSuffix(type, "Layer");
  return std::string(type);
}

LayerApi LayerApi::From(hook::Symbols& symbols) {
  LayerApi api{};
  symbols.Need("_ZNK5armnn5Layer7GetNameEv", api.name);
  symbols.Need("_ZNK5armnn5Layer16GetNumInputSlotsEv", api.count_inputs);
  symbols.Need("_ZNK5armnn5Layer17GetNumOutputSlotsEv", api.count_outputs);
  symbols.Need("_ZNK5armnn5Layer12GetInputSlotEj", api.input_slot);
  symbols.Need("_ZNK5armnn5Layer13GetOutputSlotEj", api.output_slot);
  symbols.Need("_ZNK5armnn9InputSlot13GetConnectionEv", api.source_of_input);
  symbols.Need("_ZNK5armnn10OutputSlot13GetTensorInfoEv", api.info_of_output);
  symbols.Need("_ZNK5armnn11TensorShape16GetNumDimensionsEv", api.rank);
  symbols.Need("_ZNK5armnn11TensorShape14GetNumElementsEv", api.count_elements);
  symbols.Need("_ZNK5armnn11TensorShapeixEj", api.extent);
  symbols.Need("_ZNK5armnn10TensorInfo11GetNumBytesEv", api.count_bytes);
  symbols.Try("_ZN5armnn10TensorInfoC1EjPKjNS_8DataTypeEfi", api.make_info);
  if (api.make_info == nullptr)
    symbols.Need("_ZN5armnn10TensorInfoC1EjPKjNS_8DataTypeEfib", api.make_info);
  symbols.Try("_ZN5armnn10TensorInfoD1Ev", api.destroy_info);
  return api;
}

TensorReader::TensorReader(const LayerApi& api) : api_(api), type_at_(FindDataType(api)) {}

std::vector<hook::NamedTensor> TensorReader::InputsOf(const void* layer) {
  std::vector<hook::NamedTensor> inputs;
  for (unsigned i = 0; i < api_.count_inputs(layer); ++i) {
    if (const void* source = api_.source_of_input(api_.input_slot(layer, i)))
      inputs.push_back(TensorAt(source));
  }
  return inputs;
}

std::vector<hook::NamedTensor> TensorReader::OutputsOf(const void* layer, bool are_weights) {
  std::vector<hook::NamedTensor> outputs;
  for (unsigned i = 0; i < api_.count_outputs(layer); ++i) {
    hook::NamedTensor& tensor = TensorAt(api_.output_slot(layer, i));
    tensor.is_weight = are_weights;
    outputs.push_back(tensor);
  }
  return outputs;
}

hook::NamedTensor& TensorReader::TensorAt(const void* output_slot) {
  const auto [entry, is_new] = tensors_.try_emplace(output_slot);
  if (!is_new) return entry->second;
  return entry->second = {"t" + std::to_string(tensors_.size()),
                          TypeOf(api_.info_of_output(output_slot))};
}

TensorType TensorReader::TypeOf(const void* info) const try {
  if (!type_at_) return {};
  TensorType type{.shape = Shape()};
  for (unsigned axis = 0; axis < api_.rank(info); ++axis)
    type.shape->push_back(api_.extent(info, axis));
  constexpr std::array kStable = {"float16", "float32", "uint8", "int32", "bool", "int16"};
  const unsigned number = static_cast<const unsigned*>(info)[*type_at_];
  // The later types have been renumbered, but their sizes tell them apart.
  const unsigned size = api_.count_bytes(info) / std::max(api_.count_elements(info), 1U);
  if (number < kStable.size()) {
    type.data_type = kStable[number];
  } else if (size == 1 || size == 2 || size == 8) {
    type.data_type = size == 2 ? "bfloat16" : "int" + std::to_string(8 * size);
  }
  return type;
} catch (...) {
  return {};  // Its accessors throw for a shape that is not known yet.
}

}  // namespace opline::armnn
