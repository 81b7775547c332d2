#include "runtimes/executorch/hook/model.h"

#include "kit/hook/lock.h"
#include "kit/hook/safe_reader.h"
#include "runtimes/executorch/abi/names.h"

namespace opline::executorch {
namespace {

std::vector<opline_tensor> SdkTensors(const Graph& graph, const std::vector<TensorId>& ids) {
  std::vector<opline_tensor> tensors;
  for (const TensorId id : ids) {
    const Tensor& tensor = graph.tensors[id];
    const std::optional<Shape>& shape = tensor.type.shape;
    tensors.push_back({tensor.name.c_str(), tensor.type.data_type.c_str(),
                       shape ? shape->data() : nullptr,
                       shape ? static_cast<std::int32_t>(shape->size()) : -1});
  }
  return tensors;
}

opline_id AddStep(opline_id model, const std::string& name, const std::string& type,
                  const std::string& backend) {
  const opline_step_info step{
      .size = sizeof(step), .name = name.c_str(), .type = type.c_str(), .backend = backend.c_str()};
  return opline_add_step(model, &step);
}

// A tensor begins with its largest size, which is the file's.
bool HoldsTensorOfShape(const EValue* value, const Shape& shape) {
  hook::SafeReader reader;
  TensorHead head{};
  std::vector<std::int32_t> sizes(shape.size());
  return value->tag == EValue::kTensor &&
         reader.Read(reinterpret_cast<hook::Address>(value->tensor), &head, sizeof(head)) &&
         head.rank == std::ssize(shape) &&
         reader.Read(reinterpret_cast<hook::Address>(head.sizes), sizes.data(),
                     sizes.size() * sizeof(sizes[0])) &&
         std::ranges::equal(sizes, shape);
}

}  // namespace

HookedModel::HookedModel(const std::string& file, const Graph& graph, const Core& core,
                         const void* method)
    : get_input_(core.get_input) {
  const std::string& name = graph.subgraphs[kMainGraph].name;
  id = opline_add_model((name == "forward" ? file : file + ":" + name).c_str(), kRuntime,
                        core.version.c_str());
  opline_set_property(id, kMethodProperty, name.c_str());
  for (const Node& layer : graph.nodes) {
    DescribeLayer(graph, layer);
    const std::size_t position = instructions.size();
    if (layer.Get<std::string>(pte::kInstruction, "") != std::to_string(position)) continue;
    const auto delegate = layer.Get<std::string>(pte::kDelegate, "");
    Instruction& instruction = instructions.emplace_back();
    instruction.is_xnnpack = delegate == pte::kXnnpackDelegate;
    const std::string type = delegate.empty() ? layer.type : kDelegateCall;
    const std::string backend = instruction.is_xnnpack ? kXnnpackBackend : delegate;
    instruction.step = AddStep(id, InstructionName(type, position), type,
                               backend.empty() ? kKernelBackend : backend);
  }
  DescribeInputs(graph, method);
}

void HookedModel::DescribeLayer(const Graph& graph, const Node& layer) {
  std::vector<opline_attribute> attributes;
  for (const Attribute& attribute : layer.attributes) {
    if (const auto* text = std::get_if<std::string>(&attribute.value))
      attributes.push_back({attribute.name.c_str(), text->c_str()});
  }
  const std::vector<opline_tensor> inputs = SdkTensors(graph, layer.inputs);
  const std::vector<opline_tensor> outputs = SdkTensors(graph, layer.outputs);
  std::uint64_t weights = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(inputs.size(), 64); ++i)
    weights |= std::uint64_t{graph.tensors[layer.inputs[i]].is_initializer} << i;
  const opline_layer_info info{.size = sizeof(info),
                               .type = layer.type.c_str(),
                               .index = layer.index,
                               .attributes = attributes.data(),
                               .attribute_count = attributes.size(),
                               .inputs = inputs.data(),
                               .input_count = inputs.size(),
                               .outputs = outputs.data(),
                               .output_count = outputs.size(),
                               .weight_inputs = weights};
  opline_add_layer(id, &info);
}

void HookedModel::DescribeInputs(const Graph& graph, const void* method) {
  std::string shapes;
  bool is_dynamic = false, is_readable = get_input_ != nullptr;
  for (const TensorId input : graph.subgraphs[kMainGraph].inputs) {
    const Tensor& tensor = graph.tensors[input];
    const Shape& largest = graph.sample_shapes.at(input);
    const std::size_t position =
        ParseNumber<std::size_t>(tensor.name.substr(tensor.name.find_first_of("0123456789")))
            .value_or(0);
    is_dynamic = is_dynamic || tensor.type.shape != largest;
    is_readable = is_readable &&
                  (largest.empty() || HoldsTensorOfShape(get_input_(method, position), largest));
    inputs_.push_back({tensor.name, position});
    hook::AppendShape(shapes, tensor.name, tensor.type.shape);
  }
  if (is_dynamic && is_readable) return;
  inputs_.clear();
  if (!shapes.empty()) fixed_inputs_ = hook::DescribeFixedInputs(shapes);
}

hook::GivenInputs HookedModel::InputsOf(const void* method) const {
  if (inputs_.empty()) return {fixed_inputs_};
  std::string shapes;
  for (const auto& [name, position] : inputs_) {
    const TensorHead& tensor = *get_input_(method, position)->tensor;
    hook::AppendShape(shapes, name, Shape(tensor.sizes, tensor.sizes + tensor.rank));
  }
  return hook::DescribeInputs(shapes);
}

opline_id HookedModel::OperationStep(std::size_t instruction, std::string_view name,
                                     std::size_t count) {
  const std::string full_name = OperationName(name, count, instruction);
  const hook::Lock<HookedModel> lock;
  opline_id& step = operations_[full_name];
  if (step == 0) step = AddStep(id, full_name, std::string(OperationType(name)), kXnnpackBackend);
  return step;
}

}  // namespace opline::executorch
