#pragma once

#include <cstdint>
#include <cstdio>
#include <span>
#include <vector>

using Bytes = std::vector<unsigned char>;

// As floats they are small and differ, and as bytes they are valid too.
inline Bytes SomeBytes(std::size_t size) {
  Bytes bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = i % 4 == 3 ? 0x3E : i * 7 % 128;
  return bytes;
}

inline void PrintChecksum(std::span<const unsigned char> bytes) {
  std::uint32_t sum = 0;
  for (const unsigned char byte : bytes) sum = sum * 33 + byte;
  std::printf("checksum %08x\n", sum);
}
