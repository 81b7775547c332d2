#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "profile/profile.h"

// The items of a run, and their context.
namespace opline {

// The phase in which a language model reads a prompt.
inline constexpr const char* kPrefillPhase = "prefill";
// The phase in which a language model makes one token after another.
inline constexpr const char* kDecodePhase = "decode";

// The least and the most of the contexts that count as alike: 16 lengths, or a sixteenth of theirs.
inline std::pair<std::int64_t, std::int64_t> ContextRange(std::int32_t context) {
  if (context < 0) return {-1, -1};
  const std::int64_t width =
      std::max(std::bit_floor(static_cast<std::uint32_t>(context)) / 16, 16U);
  const std::int64_t least = context - context % width;
  return {least, least + width - 1};
}

inline bool HaveAlikeItems(const Run& a, const Run& b) {
  return a.items == b.items && ContextRange(a.context) == ContextRange(b.context);
}

}  // namespace opline
