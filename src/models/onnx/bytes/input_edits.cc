#include "models/onnx/bytes/input_edits.h"

#include <algorithm>
#include <set>

#include "models/onnx/bytes/schema.h"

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

// False for one whose values are in another file.
bool HoldsOnlyZeros(std::string_view tensor) {
  bool has_values = false;
  for (Field field(tensor); field.Next();) {
    const std::uint32_t tag = field.tag();
    if (tag != tensor::kRawData && tag != tensor::kFloatData && tag != tensor::kInt32Data &&
        tag != tensor::kInt64Data)
      continue;
    // All of these are packed, and a zero has only zero bytes in each.
    if (field.Bytes().find_first_not_of('\0') != std::string_view::npos) return false;
    has_values = true;
  }
  return has_values;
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

std::vector<std::string> InitializersOfZeros(std::string_view model) try {
  std::vector<std::string> names;
  for (const auto weight : FindAll(FindBytes(model, model::kGraph), graph::kInitializer)) {
    if (HoldsOnlyZeros(weight)) names.emplace_back(FindBytes(weight, tensor::kName));
  }
  return names;
} catch (const protozero::exception&) {
  return {};
}

Edited WithoutInputs(std::string_view model, const std::set<std::string>& names) try {
  if (names.empty()) return std::nullopt;
  const auto is_weight = [&](std::string_view input) {
    return names.contains(std::string(FindBytes(input, value_info::kName)));
  };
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
