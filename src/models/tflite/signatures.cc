#include "models/tflite/signatures.h"

#include "models/flatbuffer.h"
#include "models/tflite/schema.h"

namespace opline::tflite {

std::vector<Signature> ReadSignatures(std::string_view model) try {
  flat::File file(model);
  const flat::Table root = file.Root();
  const std::vector<flat::Table> subgraphs = file.Children(root, model::kSubgraphs);
  std::vector<Signature> all;
  for (const flat::Table table : file.Children(root, model::kSignatures)) {
    const auto number = file.Scalar<std::uint32_t>(table, signature::kSubgraph);
    flat::File::Require(number < subgraphs.size());
    Signature one{file.Text(table, signature::kKey), SubgraphId{number}, {}};
    const std::vector<flat::Table> tensors = file.Children(subgraphs[number], subgraph::kTensors);
    for (const flat::Table input : file.Children(table, signature::kInputs)) {
      const auto position = file.Scalar<std::uint32_t>(input, tensor_map::kTensor);
      flat::File::Require(position < tensors.size());
      one.inputs[file.Text(input, tensor_map::kName)] = file.Text(tensors[position], tensor::kName);
    }
    all.push_back(std::move(one));
  }
  return all;
} catch (const flat::Damaged&) {
  return {};
}

}  // namespace opline::tflite
