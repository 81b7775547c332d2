#pragma once

#include <cstddef>
#include <cstdint>

// Loops that keep one part of a processor as busy as it can be. Each returns how much it did.
namespace opline::roof {

struct Kernels {
  const char* instructions;
  double (*float32)(std::uint64_t rounds);
  double (*int8)(std::uint64_t rounds);  // Null where we have none.
  // `data` is aligned to, and `size` a multiple of, kBlockBytes.
  double (*read)(char* data, std::size_t size);
  double (*copy)(char* data, std::size_t size);
};

inline constexpr std::size_t kBlockBytes = 1024;

// For the widest vectors that this processor has.
Kernels ChooseKernels();

}  // namespace opline::roof
