#include "kit/hook/input_shapes.h"

#include <cstring>
#include <deque>
#include <unordered_map>
#include <utility>
#include <vector>

#include "kit/hook/lock.h"

namespace opline::hook {
namespace {

struct KnownShapes : std::unordered_map<std::string, opline_id> {};

opline_id Describe(const std::string& shapes) {
  std::vector<opline_tensor> tensors;
  std::deque<std::vector<std::int64_t>> extents;
  for (const char* next = shapes.c_str(); next < shapes.c_str() + shapes.size();) {
    const char* name = std::exchange(next, next + std::strlen(next) + 1);
    const auto take = [&] {
      std::int64_t number = 0;
      std::memcpy(&number, std::exchange(next, next + sizeof(number)), sizeof(number));
      return number;
    };
    const std::int64_t rank = take();
    std::vector<std::int64_t>& shape = extents.emplace_back();
    for (std::int64_t axis = 0; axis < rank; ++axis) shape.push_back(take());
    tensors.push_back(
        {.name = name, .shape = shape.data(), .rank = static_cast<std::int32_t>(rank)});
  }
  if (tensors.empty()) tensors.push_back({.name = "(inputs)", .rank = -1});
  return opline_add_inputs(tensors.data(), tensors.size());
}

}  // namespace

void AppendShape(std::string& shapes, std::string_view name,
                 std::optional<std::span<const std::int64_t>> extents) {
  const std::int64_t rank = extents ? std::ssize(*extents) : -1;
  shapes.append(name).append(1, '\0').append(reinterpret_cast<const char*>(&rank), sizeof(rank));
  if (rank > 0)
    shapes.append(reinterpret_cast<const char*>(extents->data()), extents->size_bytes());
}

opline_id InputsId(const std::string& shapes) {
  // A server's memory must not grow without end.
  constexpr std::size_t kMostBytes = 32 << 20;
  static constinit std::size_t bytes = 0;
  const std::string unknown;
  const Shared<KnownShapes> known;
  const std::string& key = bytes < kMostBytes || known->contains(shapes) ? shapes : unknown;
  opline_id& id = (*known)[key];
  if (id != 0) return id;
  bytes += key.size();
  return id = Describe(key);
}

}  // namespace opline::hook
