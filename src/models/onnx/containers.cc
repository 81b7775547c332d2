#include "models/onnx/containers.h"

#include "models/onnx/bytes/schema.h"
#include "models/onnx/bytes/skeleton.h"
#include "models/onnx/values.h"

namespace opline::onnx {
namespace {

// If the type is a container of this kind, it becomes that of the content.
bool Unwrap(std::string_view& declared, std::uint32_t kind) {
  const std::string_view container = FindBytes(declared, kind);
  if (!container.empty()) declared = FindBytes(container, container_type::kElement);
  return !container.empty();
}

}  // namespace

std::map<std::string, Container> ContainerInputs(std::string_view model) try {
  const Result<std::string> skeleton = Skeleton(model);
  if (!skeleton) return {};
  std::map<std::string, Container> containers;
  for (const std::string_view input : FindAll(FindBytes(*skeleton, model::kGraph), graph::kInput)) {
    std::string_view declared = FindBytes(input, value_info::kType);
    Container container;
    container.is_optional = Unwrap(declared, type::kOptional);
    container.is_sequence = Unwrap(declared, type::kSequence);
    if (!container.is_optional && !container.is_sequence) continue;
    std::string element;
    protozero::pbf_writer(element).add_message(value_info::kType, std::string(declared));
    ReadDeclaredType(element, container.element);
    containers[std::string(FindBytes(input, value_info::kName))] = std::move(container);
  }
  return containers;
} catch (const protozero::exception&) {
  return {};
}

}  // namespace opline::onnx
