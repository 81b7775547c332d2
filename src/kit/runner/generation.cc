#include "kit/runner/generation.h"

#include <algorithm>
#include <cstring>

namespace opline::runner {
namespace {

// Element i of each row becomes `first` + i * `step`. Every processor that we run on has the lowest
// byte first.
void FillWithIntegers(Input& input, std::size_t size, std::int64_t first, std::int64_t step) {
  const auto count = static_cast<std::size_t>(ElementCount(input.shape).value_or(0));
  const std::int64_t row = input.shape.empty() ? 1 : input.shape.back();
  input.data.resize(count * size);
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t value = first + static_cast<std::int64_t>(i) % row * step;
    std::memcpy(&input.data[i * size], &value, size);
  }
}

// The prompt's own values serve again.
void FillByRepeating(Input& input, std::size_t size, std::string_view values, std::size_t from) {
  input.data.resize(static_cast<std::size_t>(ElementCount(input.shape).value_or(0)) * size);
  for (std::size_t i = 0; i < input.data.size(); i += size)
    values.copy(&input.data[i], size, (from * size + i) % values.size());
}

}  // namespace

std::vector<Turn> TurnsOf(const Generation& generation) {
  std::vector<Turn> turns;
  turns.reserve(generation.decode_tokens + 1);
  if (generation.prompt_tokens > 0) turns.push_back({0, generation.prompt_tokens});
  for (std::int64_t i = 0; i < generation.decode_tokens; ++i)
    turns.push_back({generation.prompt_tokens + i, 1});
  return turns;
}

std::optional<Input> InputFor(const Input& first, Turn turn) {
  using enum Feed;
  if (first.feed == kUnchanged || first.feed >= kLastOutput || first.data.empty())
    return std::nullopt;
  const std::size_t size =
      first.data.size() / static_cast<std::size_t>(ElementCount(first.shape).value_or(1));
  const std::int64_t total = turn.context + turn.tokens;
  Input input{first.name, first.data_type, first.shape};
  if (first.feed == kTokens) input.shape[input.shape.size() > 1 ? 1 : 0] = turn.tokens;
  if (first.feed == kPositions) input.shape.back() = turn.tokens;
  if (first.feed == kMask) input.shape.back() = total;
  if (first.feed == kMask && input.shape.size() > 2) input.shape.end()[-2] = turn.tokens;
  if (first.feed == kTokens || first.feed == kMask)
    FillByRepeating(input, size, first.data, static_cast<std::size_t>(turn.context));
  if (first.feed == kPositions) FillWithIntegers(input, size, turn.context, 1);
  if (first.feed == kPastLength) FillWithIntegers(input, size, turn.context, 0);
  if (first.feed == kTotalLength) FillWithIntegers(input, size, total, 0);
  if (first.feed == kLastPosition) FillWithIntegers(input, size, total - 1, 0);
  if (first.feed == kUsesCache) FillWithIntegers(input, size, turn.context > 0 ? 1 : 0, 0);
  return input;
}

}  // namespace opline::runner
