#include "runtimes/llama/hook/partial_reads.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace opline::llama {
namespace {

// The positions of inputs.
constexpr std::size_t kQueries = 0, kKeys = 1, kValues = 2, kMask = 3, kRouting = 2;

template <typename Element>
std::span<const Element> RowOf(const Tensor& tensor, std::int64_t i1, std::int64_t i2 = 0,
                               std::int64_t i3 = 0) {
  const char* row = static_cast<const char*>(tensor.data) + i1 * tensor.strides[1] +
                    i2 * tensor.strides[2] + i3 * tensor.strides[3];
  return {reinterpret_cast<const Element*>(row), static_cast<std::size_t>(tensor.extents[0])};
}

std::int64_t RowCount(const Tensor& tensor) {
  return tensor.extents[1] * tensor.extents[2] * tensor.extents[3];
}

// Each count is a step of its own, and decoding meets a new one with every token. Six significant
// bits keep them few, and are off by at most 1.6%.
std::int64_t Rounded(std::int64_t count) {
  const int dropped = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) - 6;
  if (dropped <= 0) return count;
  // Ties go to the even one, so that the errors of a generation cancel.
  const std::int64_t below_half = (std::int64_t{1} << (dropped - 1)) - 1;
  return (count + below_half + (count >> dropped & 1)) >> dropped << dropped;
}

// A mask may have more rows than there are queries.
Touched CountUnmasked(const Tensor& mask, std::int64_t queries) {
  constexpr std::uint16_t kMinusInfinity = 0xFC00;
  constexpr std::int64_t kFewestInPrompt = 16;
  Touched touched;
  std::vector<std::uint8_t> is_read;
  for (std::int64_t stream = 0; stream < mask.extents[3]; ++stream) {
    is_read.assign(mask.extents[0], 0);
    for (std::int64_t row = 0; row < queries * mask.extents[2]; ++row) {
      std::uint8_t* key = is_read.data();
      for (const std::uint16_t bias :
           RowOf<std::uint16_t>(mask, row % queries, row / queries, stream)) {
        const std::uint8_t is_seen = bias != kMinusInfinity ? 1 : 0;
        touched.pairs += is_seen;
        *key++ |= is_seen;
      }
    }
    touched.rows += std::count(is_read.begin(), is_read.end(), 1);
  }
  return queries >= kFewestInPrompt ? touched
                                    : Touched{Rounded(touched.rows), Rounded(touched.pairs)};
}

Touched CountExperts(const Tensor& routing) {
  std::vector<std::int32_t> experts;
  for (std::int64_t token = 0; token < routing.extents[1]; ++token) {
    const std::span<const std::int32_t> chosen = RowOf<std::int32_t>(routing, token);
    experts.insert(experts.end(), chosen.begin(), chosen.end());
  }
  std::sort(experts.begin(), experts.end());
  return {.rows = std::unique(experts.begin(), experts.end()) - experts.begin()};
}

}  // namespace

Partial PartialOf(std::string_view op) {
  if (op == "FLASH_ATTN_EXT") return Partial::kAttention;
  if (op == "MUL_MAT_ID") return Partial::kExpertMatmul;
  if (op == "ADD_ID") return Partial::kExpertBias;
  return op == "SET_ROWS" ? Partial::kCacheWrite : Partial::kNo;
}

std::optional<Touched> TouchedByShapes(Partial partial, const Tensor& node) {
  if (partial == Partial::kNo) return std::nullopt;
  if (partial == Partial::kCacheWrite) return Touched{.rows = RowCount(*node.sources[0])};
  if (partial == Partial::kAttention) {
    if (node.sources[kMask] != nullptr) return std::nullopt;
    const std::int64_t keys = node.sources[kKeys]->extents[1];
    return Touched{keys, keys * node.sources[kQueries]->extents[1]};
  }
  // One token's experts all differ.
  const Tensor& routing = *node.sources[kRouting];
  return routing.extents[1] == 1 ? std::optional(Touched{.rows = routing.extents[0]})
                                 : std::nullopt;
}

std::optional<Touched> TouchCounter::Count(Partial partial, const Tensor& node) {
  const bool attends = partial == Partial::kAttention;
  const Tensor& values = *node.sources[attends ? kMask : kRouting];
  if (const auto known = counted_.find(&values); known != counted_.end()) return known->second;
  if (values.data == nullptr || values.type != (attends ? Tensor::kHalf : Tensor::kInt32) ||
      values.strides[0] != (attends ? sizeof(std::uint16_t) : sizeof(std::int32_t)))
    return std::nullopt;
  const std::int64_t queries = std::min(node.sources[kQueries]->extents[1], values.extents[1]);
  return counted_[&values] = attends ? CountUnmasked(values, queries) : CountExperts(values);
}

opline_cost CostOf(const Api& api, Partial partial, const Tensor& node, Touched touched) {
  const auto number = [](auto integer) { return static_cast<double>(integer); };
  const auto row = [&](const Tensor& tensor) {
    return number(api.row_size(tensor.type, tensor.extents[0]));
  };
  const auto whole = [&](const Tensor& tensor) { return row(tensor) * number(RowCount(tensor)); };
  const Tensor &first = *node.sources[0], &second = *node.sources[1];
  const double rows = number(touched.rows), results = number(node.extents[0] * RowCount(node));
  if (partial == Partial::kCacheWrite)
    return {sizeof(opline_cost), 0, whole(first) + whole(second) + rows * row(node), 0};
  if (partial != Partial::kAttention) {
    const bool multiplies = partial == Partial::kExpertMatmul;
    const double weights =
        rows * (multiplies ? row(first) * number(first.extents[1]) : row(second));
    return {
        sizeof(opline_cost), results * (multiplies ? 2 * number(first.extents[0]) : 1),
        weights + whole(multiplies ? second : first) + whole(*node.sources[kRouting]) + whole(node),
        weights};
  }
  constexpr double kSoftmaxFlops = 5;  // As for a softmax of its own.
  const Tensor &values = *node.sources[kValues], *mask = node.sources[kMask];
  // One mask serves several heads and streams.
  const double heads = number(first.extents[2]) / number(mask != nullptr ? mask->extents[2] : 1);
  const double streams = number(first.extents[3]) / number(mask != nullptr ? mask->extents[3] : 1);
  // With latent attention, the values are a part of the keys.
  const double of_key = row(second) * number(second.extents[2]) +
                        (values.data == second.data ? 0 : row(values) * number(values.extents[2]));
  const double of_mask =
      mask != nullptr ? row(*mask) * number(first.extents[1] * mask->extents[2] * mask->extents[3])
                      : 0;
  return {sizeof(opline_cost),
          number(touched.pairs) * heads * streams *
              (2 * number(second.extents[0] + values.extents[0]) + kSoftmaxFlops),
          whole(first) + rows * streams * of_key + of_mask + whole(node), 0};
}

}  // namespace opline::llama
