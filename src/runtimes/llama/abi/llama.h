#pragma once

#include <array>
#include <cstdint>

// The part of llama.cpp's interface that both the hook and the runner use.
namespace opline::llama {

// A struct that is passed by value, and whose size changes with the version. More is harmless.
struct Parameters {
  std::array<std::uint64_t, 64> words;
};

struct Batch {
  std::int32_t count;
  std::int32_t* tokens;
  float* embeddings;
  std::int32_t* positions;
  std::int32_t* sequence_counts;
  std::int32_t** sequences;
  std::int8_t* wants_output;
  std::array<std::int32_t, 4> of_older_versions;
};

inline constexpr const char* kRuntime = "llama.cpp";
inline constexpr const char* kPrefill = "prefill";
inline constexpr const char* kDecode = "decode";

}  // namespace opline::llama
