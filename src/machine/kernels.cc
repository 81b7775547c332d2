#include "machine/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// This file is always optimized, and never sanitized.
namespace opline::roof {
namespace {

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

// The compiler must have the value in a register here, and forgets what it knew of it.
#if defined(__x86_64__)
#define OPLINE_OPAQUE(value) asm volatile("" : "+v"(value))
constexpr int kChains = 12;
#else
#define OPLINE_OPAQUE(value) asm volatile("" : "+w"(value))
constexpr int kChains = 24;
#endif

// Enough independent sums to hide the latency of every unit, and few enough to stay in registers.
// They are macros because code for wider vectors can lie only in a function marked for those.
// NOLINTBEGIN(bugprone-macro-parentheses): they take types and attributes.
#define OPLINE_CHAINS(Name, attributes, Vector, operations, step) \
  attributes double Name(std::uint64_t rounds) {                  \
    Vector sums[kChains] = {}, a = {}, b = {};                    \
    for (std::uint64_t round = 0; round < rounds; ++round) {      \
      _Pragma("GCC unroll 24") for (Vector & sum : sums) {        \
        OPLINE_OPAQUE(a);                                         \
        OPLINE_OPAQUE(b);                                         \
        sum = step;                                               \
        OPLINE_OPAQUE(sum);                                       \
      }                                                           \
    }                                                             \
    return static_cast<double>(rounds) * kChains * (operations);  \
  }

#define OPLINE_KERNELS(Suffix, attributes, Vector)                                                \
  OPLINE_CHAINS(Float32##Suffix, attributes, Vector, sizeof(Vector) / 2.0, sum + a * b)           \
  attributes double Read##Suffix(char* data, std::size_t size) {                                  \
    const auto* from = reinterpret_cast<const volatile Vector*>(data);                            \
    for (std::size_t i = 0; i < size / sizeof(Vector); i += 8) {                                  \
      _Pragma("GCC unroll 8") for (std::size_t j = 0; j < 8; ++j) {                               \
        Vector value = from[i + j];                                                               \
        OPLINE_OPAQUE(value);                                                                     \
      }                                                                                           \
    }                                                                                             \
    return static_cast<double>(size);                                                             \
  }                                                                                               \
  attributes double Copy##Suffix(char* data, std::size_t size) {                                  \
    auto* all = reinterpret_cast<volatile Vector*>(data);                                         \
    const std::size_t half = size / sizeof(Vector) / 2;                                           \
    for (std::size_t i = 0; i < half; i += 8) {                                                   \
      _Pragma("GCC unroll 8") for (std::size_t j = 0; j < 8; ++j) all[half + i + j] = all[i + j]; \
    }                                                                                             \
    return static_cast<double>(size);                                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

OPLINE_KERNELS(Narrow, , Floats4)

#if defined(__x86_64__)
OPLINE_KERNELS(Avx2, [[gnu::target("avx2,fma")]], Floats8)
OPLINE_KERNELS(Avx512, [[gnu::target("avx512f")]], Floats16)
OPLINE_CHAINS(Int8Avx2, [[gnu::target("avx2")]], __m256i, 64,
              _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(a, b), b)))
OPLINE_CHAINS(Int8Vnni, [[gnu::target("avx512f,avx512vnni")]], __m512i, 128,
              _mm512_dpbusd_epi32(sum, a, b))

// These multiply 8-bit numbers faster than any loop above, so the peak would be wrong.
bool HasOtherIntegerUnits(bool has_wide_vnni) {
  unsigned a = 7, b = 0, c = 0, d = 0;
  asm("cpuid" : "+a"(a), "=b"(b), "+c"(c), "=d"(d));
  const bool has_tiles = (d >> 25 & 1) != 0;
  a = 7, c = 1;
  asm("cpuid" : "+a"(a), "=b"(b), "+c"(c), "=d"(d));
  return has_tiles || ((a >> 4 & 1) != 0 && !has_wide_vnni);
}
#endif

}  // namespace

Kernels ChooseKernels() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) {
    const bool has_int8 = __builtin_cpu_supports("avx512vnni") && !HasOtherIntegerUnits(true);
    return {"AVX-512", Float32Avx512, has_int8 ? Int8Vnni : nullptr, ReadAvx512, CopyAvx512};
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return {"AVX2", Float32Avx2, HasOtherIntegerUnits(false) ? nullptr : Int8Avx2, ReadAvx2,
            CopyAvx2};
  return {"SSE2", Float32Narrow, nullptr, ReadNarrow, CopyNarrow};
#else
  return {"NEON", Float32Narrow, nullptr, ReadNarrow, CopyNarrow};
#endif
}

}  // namespace opline::roof
