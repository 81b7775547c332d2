#include "analysis/dimensions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"

namespace opline {

const Dimensions::Extents& Dimensions::ExtentsOf(const Run& run) {
  static const Extents kNone;
  if (!run.inputs) return kNone;
  const InputsId inputs = *run.inputs;
  const std::uint64_t key =
      static_cast<std::uint64_t>(run.model) << 32 | static_cast<std::uint32_t>(inputs);
  return by_model_and_inputs_.Get(key, [&] {
    const Graph& graph = profile_.models[run.model].graph;
    std::map<std::string_view, const Tensor*> declared;
    for (const TensorId id : graph.subgraphs[kMainGraph].inputs)
      declared[graph.tensors[id].name] = &graph.tensors[id];
    Extents symbols, axes;
    for (const auto& [name, type] : profile_.inputs[inputs]) {
      const Shape shape = type.shape.value_or(Shape());
      const Tensor* tensor = declared[name];
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        axes.emplace_back(fmt::format("{}.{}", name, axis), shape[axis]);
        if (tensor == nullptr || tensor->extent_names.size() != shape.size()) continue;
        const std::string& symbol = tensor->extent_names[axis];
        if (!symbol.empty() &&
            std::ranges::count(symbols, symbol, &Extents::value_type::first) == 0)
          symbols.emplace_back(symbol, shape[axis]);
      }
    }
    symbols.insert(symbols.end(), axes.begin(), axes.end());
    return symbols;
  });
}

std::optional<std::int64_t> Dimensions::SizeIn(const Run& run, const std::string& name) {
  if (name == kTokensDimension && run.items > 0) return run.items;
  if (name == kContextDimension && run.context >= 0) return run.context;
  const Extents& extents = ExtentsOf(run);
  const auto found = std::ranges::find(extents, name, &Extents::value_type::first);
  if (found == extents.end()) return std::nullopt;
  const std::int64_t size = WithSizes(found->second, profile_.sizes[run.input_sizes]);
  return size >= 0 ? std::optional(size) : std::nullopt;
}

std::vector<std::string> Dimensions::NamesIn(const Run& run) {
  std::vector<std::string> names;
  if (run.items > 0) names.emplace_back(kTokensDimension);
  if (run.context >= 0) names.emplace_back(kContextDimension);
  for (const auto& [name, extent] : ExtentsOf(run)) names.push_back(name);
  return names;
}

Result<DimensionRange> DimensionRange::Parse(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  const std::string_view sizes = std::string_view(text).substr(sign + 1);
  const std::size_t dots = sizes.find("..");
  const auto least = ParseNumber<std::int64_t>(sizes.substr(0, dots));
  const auto most =
      dots == std::string_view::npos ? least : ParseNumber<std::int64_t>(sizes.substr(dots + 2));
  if (sign == std::string::npos || sign == 0 || !least || !most || *least > *most)
    return Error{fmt::format("--dim cannot be '{}'", text), "give NAME=128, or NAME=64..128"};
  return DimensionRange{text.substr(0, sign), *least, *most};
}

}  // namespace opline
