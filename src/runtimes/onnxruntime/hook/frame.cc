#include "runtimes/onnxruntime/hook/frame.h"

#include <unordered_map>
#include <unordered_set>

namespace opline::onnxruntime {
namespace {

using Place = std::int32_t;

SafeReader::Span LoadInlinedVector(Address at) {
  const Address head = Execution::Load(at);
  const Address rest = at + sizeof(Address);
  return {head % 2 == 1 ? Execution::Load(rest) : rest, head / 2};
}

// Negative if there is none.
Place LoadPlace(SafeReader::Span places, std::size_t index) {
  return index < places.size ? Execution::Load<Place>(places.begin + index * sizeof(Place)) : -1;
}

}  // namespace

bool FrameMatches(SafeReader& memory, const FrameLayout& layout, Address context,
                  const LiveGraph& graph) {
  const Address info = memory.Word(layout.node_info_pointer(context));
  const SafeReader::Span places = memory.InlinedVector(info);
  const SafeReader::Span offsets = memory.InlinedVector(info + layout.offsets);
  const std::size_t values = memory.InlinedVector(layout.values(context)).size;
  const auto read = [&](SafeReader::Span span, std::size_t index) {
    Place place = -1;
    if (index < span.size) memory.Read(span.begin + index * sizeof(Place), &place, sizeof(Place));
    return place;
  };
  std::unordered_map<std::string_view, Place> by_name;
  std::unordered_set<Place> taken;
  bool matches = true;
  for (const LiveNode& node : graph.nodes) {
    auto next = static_cast<std::size_t>(read(offsets, node.index));
    const auto check = [&](std::string_view name) {
      const Place place = read(places, next++);
      if (name.empty()) return;
      const auto [entry, is_new] = by_name.try_emplace(name, place);
      matches = matches && static_cast<std::size_t>(place) < values && entry->second == place &&
                taken.insert(place).second == is_new;
    };
    for (const LiveArgument& input : node.inputs) check(input.name);
    for (const std::string& name : node.implicit_inputs) check(name);
    for (const LiveArgument& output : node.outputs) check(output.name);
  }
  return matches;
}

Frame::Frame(const FrameLayout& layout, Execution execution)
    : values_(LoadInlinedVector(layout.values(execution.context))) {
  const Address info = Execution::Load(layout.node_info_pointer(execution.context));
  const SafeReader::Span all = LoadInlinedVector(info);
  const auto first = static_cast<std::size_t>(
      LoadPlace(LoadInlinedVector(info + layout.offsets), execution.node_index()));
  if (first < all.size) places_ = {all.begin + first * sizeof(Place), all.size - first};
}

const OrtValue* Frame::Argument(std::size_t position) const {
  const auto place = static_cast<std::size_t>(LoadPlace(places_, position));
  if (place >= values_.size) return nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const OrtValue*>(values_.begin + place * FrameLayout::kValueBytes);
}

}  // namespace opline::onnxruntime
