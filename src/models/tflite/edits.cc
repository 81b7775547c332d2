#include "models/tflite/edits.h"

#include <cstring>
#include <utility>

#include "models/flatbuffer.h"
#include "models/tflite/schema.h"

namespace opline::tflite {
namespace {

std::size_t OffsetIn(std::span<char> model, const void* address) {
  return static_cast<const char*>(address) - model.data();
}

// A list is its length, and then its elements. These must be no more than it has.
void Rewrite(std::span<char> model, const void* list, std::vector<std::uint32_t> elements) {
  if (list == nullptr) return;
  elements.insert(elements.begin(), static_cast<std::uint32_t>(elements.size()));
  std::memcpy(&model[OffsetIn(model, list)], elements.data(),
              elements.size() * sizeof(elements[0]));
}

}  // namespace

HiddenState::HiddenState(std::span<char> model) : model_(model) {
  flat::File file({model.data(), model.size()});
  try {
    for (const flat::Table graph : file.Children(file.Root(), model::kSubgraphs)) {
      for (const flat::Table table : file.Children(graph, subgraph::kTensors)) {
        if (file.Scalar<std::uint8_t>(table, tensor::kIsVariable) != 0)
          Clear(flat::File::AddressOf(table, tensor::kIsVariable), 1);
      }
      for (const flat::Table table : file.Children(graph, subgraph::kOperators)) {
        Clear(file.List<std::uint8_t>(table, op::kMutatedInputs), sizeof(flatbuffers::uoffset_t));
        Clear(file.List<std::int32_t>(table, op::kIntermediates), sizeof(flatbuffers::uoffset_t));
      }
    }
  } catch (const flat::Damaged&) {
    // Whoever reads it next will say so.
  }
}

HiddenState::~HiddenState() {
  for (auto byte = originals_.rbegin(); byte != originals_.rend(); ++byte)
    model_[byte->first] = byte->second;
}

void HiddenState::Clear(const void* address, std::size_t size) {
  for (std::size_t i = 0; address != nullptr && i < size; ++i) {
    const std::size_t offset = OffsetIn(model_, address) + i;
    originals_.emplace_back(offset, std::exchange(model_[offset], '\0'));
  }
}

std::optional<std::vector<std::int32_t>> RemoveOutputs(std::span<char> model, std::size_t number,
                                                       const std::set<std::int32_t>& tensors) try {
  flat::File file({model.data(), model.size()});
  const flat::Table root = file.Root();
  const std::vector<flat::Table> subgraphs = file.Children(root, model::kSubgraphs);
  flat::File::Require(number < subgraphs.size());
  const auto outputs = file.Values<std::int32_t>(subgraphs[number], subgraph::kOutputs);
  if (tensors.empty()) return outputs;
  std::vector<std::uint32_t> kept;
  for (const std::int32_t output : outputs) {
    if (!tensors.contains(output)) kept.push_back(output);
  }
  Rewrite(model, file.List<std::int32_t>(subgraphs[number], subgraph::kOutputs), kept);
  for (const flat::Table table : file.Children(root, model::kSignatures)) {
    if (file.Scalar<std::uint32_t>(table, signature::kSubgraph) != number) continue;
    const auto* list = file.List<flatbuffers::uoffset_t>(table, signature::kOutputs);
    kept.clear();
    for (const flat::Table output : file.Children(table, signature::kOutputs)) {
      if (tensors.contains(file.Scalar<std::int32_t>(output, tensor_map::kTensor))) continue;
      // A reference counts from where it lies.
      const std::size_t place = OffsetIn(model, list->Data()) + kept.size() * sizeof(kept[0]);
      kept.push_back(OffsetIn(model, output) - place);
    }
    Rewrite(model, list, kept);
  }
  return outputs;
} catch (const flat::Damaged&) {
  return std::nullopt;
}

}  // namespace opline::tflite
