#include "wire/onnx/input_edits.h"

#include <algorithm>
#include <set>

#include "wire/onnx/schema.h"

namespace opline::onnx {
namespace {

using Edited = std::optional<std::string>;

// `edit` gives each submessage with the tag anew, or nothing to drop it.
std::string Replace(std::string_view message, std::uint32_t tag, const auto& edit) {
  std::string out;
  out.reserve(message.size());
  for (Field field(message); field.Next();) {
    if (field.tag() != tag) {
      out += field.raw();
    } else if (const Edited inner = edit(field.Bytes())) {
      protozero::pbf_writer(out).add_message(tag, *inner);
    }
  }
  return out;
}

std::string ReplaceInputs(std::string_view model, const auto& edit) {
  return Replace(model, model::kGraph,
                 [&](std::string_view graph) { return Replace(graph, graph::kInput, edit); });
}

bool HasSeveralValues(std::string_view tensor) {
  std::vector<std::int64_t> extents;
  for (Field field(tensor); field.Next();) {
    if (field.tag() == tensor::kDims) field.AppendInts(extents);
  }
  return std::any_of(extents.begin(), extents.end(), [](std::int64_t size) { return size > 1; });
}

// Returns whether any was open.
bool FixShape(std::string_view declared, const Shape& shape, std::string& fixed) {
  bool was_open = false;
  auto extent = shape.begin();
  fixed = Replace(declared, shape::kDimension, [&](std::string_view dimension) {
    bool is_open = true;
    for (Field field(dimension); field.Next();) {
      if (field.tag() == dimension::kValue) is_open = field.Int() < 0;
    }
    if (extent == shape.end()) return std::string(dimension);
    const std::int64_t size = *extent++;
    if (!is_open) return std::string(dimension);
    was_open = true;
    std::string value;
    protozero::pbf_writer(value).add_int64(dimension::kValue, size);
    return value;
  });
  return was_open;
}

}  // namespace

Edited WithoutInitializersAsInputs(std::string_view model) try {
  const std::string_view main = FindBytes(model, model::kGraph);
  std::set<std::string_view> weights;
  for (const std::string_view weight : FindAll(main, graph::kInitializer)) {
    if (HasSeveralValues(weight)) weights.insert(FindBytes(weight, tensor::kName));
  }
  const auto is_weight = [&](std::string_view input) {
    return weights.contains(FindBytes(input, value_info::kName));
  };
  const std::vector<std::string_view> inputs = FindAll(main, graph::kInput);
  if (!InputsOverrideInitializers(model) || std::none_of(inputs.begin(), inputs.end(), is_weight))
    return std::nullopt;
  return ReplaceInputs(model, [&](std::string_view input) {
    return is_weight(input) ? std::nullopt : Edited(input);
  });
} catch (const protozero::exception&) {
  return std::nullopt;
}

Edited WithFixedDimensions(std::string_view model, const std::map<std::string, Shape>& shapes) try {
  bool changed = false;
  std::string edited = ReplaceInputs(model, [&](std::string_view input) {
    const auto shape = shapes.find(std::string(FindBytes(input, value_info::kName)));
    if (shape == shapes.end()) return std::string(input);
    return Replace(input, value_info::kType, [&](std::string_view kind) {
      return Replace(kind, type::kTensor, [&](std::string_view tensor) {
        return Replace(tensor, tensor_type::kShape, [&](std::string_view declared) {
          std::string fixed;
          changed = FixShape(declared, shape->second, fixed) || changed;
          return fixed;
        });
      });
    });
  });
  return changed ? Edited(std::move(edited)) : std::nullopt;
} catch (const protozero::exception&) {
  return std::nullopt;
}

}  // namespace opline::onnx
