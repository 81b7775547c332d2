#include "kit/hook/input_shapes.h"

#include <cstring>
#include <unordered_map>
#include <utility>

#include "kit/hook/lock.h"
#include "kit/hook/size_pattern.h"

namespace opline::hook {
namespace {

// Those of one list of names and ranks.
struct InputsOfSignature {
  SizePattern pattern;
  opline_id pattern_id = 0;  // 0 until the pattern, as it is now, has been described.
  std::size_t exact_sets = 0;
};

struct KnownInputs {
  std::unordered_map<std::string, opline_id> exact;
  std::unordered_map<std::string, InputsOfSignature> by_signature;
  std::size_t bytes = 0;
};

std::int64_t TakeNumber(const char*& next) {
  std::int64_t number = 0;
  std::memcpy(&number, std::exchange(next, next + sizeof(number)), sizeof(number));
  return number;
}

std::uint64_t CountElements(const std::string& shapes) {
  std::uint64_t sum = 0;
  for (const char* next = shapes.c_str(); next < shapes.c_str() + shapes.size();) {
    next += std::strlen(next) + 1;
    std::uint64_t elements = 1;
    for (std::int64_t rank = TakeNumber(next); rank > 0; --rank)
      elements *= std::abs(TakeNumber(next));
    sum += elements;
  }
  return sum;
}

struct ParsedInputs {
  explicit ParsedInputs(const std::string& shapes) {
    for (const char* next = shapes.c_str(); next < shapes.c_str() + shapes.size();) {
      const char* name = std::exchange(next, next + std::strlen(next) + 1);
      const std::int64_t rank = TakeNumber(next);
      signature.append(name, next);
      tensors.push_back({.name = name, .rank = static_cast<std::int32_t>(rank)});
      for (std::int64_t axis = 0; axis < rank; ++axis)
        extents.push_back(std::max<std::int64_t>(TakeNumber(next), -1));
    }
    if (tensors.empty()) tensors.push_back({.name = "(inputs)", .rank = -1});
  }

  opline_id Describe(std::span<const std::int64_t> with_extents) {
    for (opline_tensor& tensor : tensors) {
      tensor.shape = with_extents.data();
      with_extents = with_extents.subspan(std::max(tensor.rank, 0));
    }
    return opline_add_inputs(tensors.data(), tensors.size());
  }

  std::string signature;
  std::vector<opline_tensor> tensors;
  std::vector<std::int64_t> extents;
};

GivenInputs DescribeIn(KnownInputs& known, const std::string& shapes) {
  // A server's memory must not grow without end, even if its inputs' names do.
  constexpr std::size_t kMostBytes = 8 << 20, kMostExactSets = 16;
  if (const auto found = known.exact.find(shapes); found != known.exact.end())
    return {found->second};
  ParsedInputs parsed(shapes);
  const bool is_full = known.bytes > kMostBytes && !shapes.empty();
  if (is_full && !known.by_signature.contains(parsed.signature)) return DescribeIn(known, "");
  InputsOfSignature& inputs =
      known.by_signature
          .try_emplace(parsed.signature, InputsOfSignature{SizePattern(parsed.extents)})
          .first->second;
  GivenInputs given;
  if (!inputs.pattern.Fit(parsed.extents, given.sizes)) {
    inputs.pattern.Widen(parsed.extents);
    inputs.pattern.Fit(parsed.extents, given.sizes);
    inputs.pattern_id = 0;
  }
  if (inputs.exact_sets < kMostExactSets && !is_full) {
    ++inputs.exact_sets;
    known.bytes += shapes.size();
    return {known.exact[shapes] = parsed.Describe(parsed.extents)};
  }
  if (inputs.pattern_id == 0) inputs.pattern_id = parsed.Describe(inputs.pattern.extents());
  given.id = inputs.pattern_id;
  return given;
}

}  // namespace

void AppendShape(std::string& shapes, std::string_view name,
                 std::optional<std::span<const std::int64_t>> extents) {
  const std::int64_t rank = extents ? std::ssize(*extents) : -1;
  shapes.append(name).append(1, '\0').append(reinterpret_cast<const char*>(&rank), sizeof(rank));
  if (rank > 0)
    shapes.append(reinterpret_cast<const char*>(extents->data()), extents->size_bytes());
}

std::uint64_t GivenInputs::Hash() const {
  constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;
  std::uint64_t hash = id * kMultiplier;
  for (const std::int64_t size : sizes)
    hash = (hash ^ hash >> 32 ^ static_cast<std::uint64_t>(size)) * kMultiplier;
  return hash;
}

GivenInputs DescribeInputs(const std::string& shapes) {
  GivenInputs inputs = DescribeIn(*Shared<KnownInputs>(), shapes);
  inputs.elements = CountElements(shapes);
  return inputs;
}

opline_id DescribeFixedInputs(const std::string& shapes) {
  const Shared<KnownInputs> known;
  opline_id& id = known->exact[shapes];
  ParsedInputs parsed(shapes);
  return id != 0 ? id : id = parsed.Describe(parsed.extents);
}

}  // namespace opline::hook
