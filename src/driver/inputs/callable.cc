#include "driver/inputs/callable.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"
#include "driver/inputs/formula.h"

namespace opline {
namespace {

Status ChooseSignature(const ModelFile& file, const std::string& name,
                       std::string_view option_prefix, Callable& model) {
  const std::vector<Signature> all = file.Signatures();
  for (const Signature& one : all) model.all_signatures.push_back(one.name);
  auto chosen = name.empty() ? std::ranges::find(all, kMainGraph, &Signature::subgraph)
                             : std::ranges::find(all, name, &Signature::name);
  if (chosen == all.end() && !name.empty()) {
    return Error{fmt::format("'{}' has no signature '{}'", file.path, name),
                 all.empty() ? "it has none, so leave out --signature"
                             : fmt::format("give {}signature one of {}", option_prefix,
                                           Join(model.all_signatures, ", "))};
  }
  if (all.empty()) return {};
  model.signature = chosen != all.end() ? *chosen : all.front();
  const Subgraph called = model.graph.subgraphs[model.signature.subgraph];
  model.graph.subgraphs[kMainGraph].inputs = called.inputs;
  model.graph.subgraphs[kMainGraph].outputs = called.outputs;
  return {};
}

// Stripped files have no names, and options need one for each input.
void NameInputs(Graph& graph) {
  const std::vector<TensorId>& inputs = graph.subgraphs[kMainGraph].inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::string& name = graph.tensors[inputs[i]].name;
    if (name.empty()) name = fmt::format("input{}", i);
  }
}

void ListDimensions(Callable& model) {
  for (const TensorId id : model.graph.subgraphs[kMainGraph].inputs) {
    const Tensor tensor = model.Declared(id);
    for (std::size_t axis = 0; !tensor.is_initializer && axis < tensor.extent_names.size(); ++axis)
      model.dimensions.insert(ExtentName(tensor, axis));
  }
  model.dimensions.erase("");
  std::set<std::string> others;
  for (const std::string& extent : model.dimensions) {
    for (const std::string& symbol : model.SymbolsOf(extent)) others.insert(symbol);
  }
  for (const auto& [name, container] : model.containers) {
    if (container.is_sequence) others.insert(LengthName(name));
  }
  model.dimensions.merge(others);
}

}  // namespace

Result<Callable> Callable::Of(const ModelFile& file, const std::string& signature,
                              std::string_view option_prefix) {
  OPLINE_LET(graph, file.ReadLayers());
  Callable model{std::move(graph)};
  OPLINE_TRY(ChooseSignature(file, signature, option_prefix, model));
  NameInputs(model.graph);
  const auto is_tensor = [&](TensorId id) {
    return model.graph.tensors[id].type.shape.has_value();
  };
  if (!std::ranges::all_of(model.graph.subgraphs[kMainGraph].inputs, is_tensor))
    model.containers = file.ContainerInputs();
  ListDimensions(model);
  return model;
}

Tensor Callable::Declared(TensorId input) const {
  const Tensor& tensor = graph.tensors[input];
  const auto container = containers.find(tensor.name);
  if (container == containers.end()) return tensor;
  Tensor element = container->second.element;
  element.name = tensor.name;
  return element;
}

// "batch-size" and "encoder/length" are only names, unless their parts are dimensions too.
std::vector<std::string> Callable::SymbolsOf(const std::string& extent) const {
  std::vector<std::string> symbols = SymbolsInFormula(extent);
  const auto is_known = [&](const std::string& symbol) { return dimensions.contains(symbol); };
  const bool is_plain =
      extent.find_first_of("+*( ") == std::string::npos && !Contains(extent, "//");
  if (is_plain && !std::ranges::all_of(symbols, is_known)) symbols.clear();
  return symbols;
}

bool Callable::HasDimensionIn(const std::string& assignment) const {
  return std::ranges::any_of(
      dimensions, [&](const std::string& name) { return assignment.starts_with(name + "="); });
}

bool Callable::HasInputIn(const std::string& assignment) const {
  for (const auto& [name, tensor] : signature.inputs) {
    if (assignment.starts_with(name + "=")) return true;
  }
  return std::ranges::any_of(graph.subgraphs[kMainGraph].inputs, [&](TensorId id) {
    const std::string& name = graph.tensors[id].name;
    return assignment.starts_with(name + "=") ||
           (containers.contains(name) && assignment.starts_with(name + "["));
  });
}

std::string ExtentName(const Tensor& tensor, std::size_t axis) {
  const std::string name = axis < tensor.extent_names.size() ? tensor.extent_names[axis] : "";
  return IsOneOf(name, {"?", "None", "-1"}) ? "" : name;
}

}  // namespace opline
