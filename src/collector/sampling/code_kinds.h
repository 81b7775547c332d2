#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/code_kind.h"

// One instruction misleads, as most of any loop is loads and counters. So the innermost loop around
// it decides, or without one the instructions that follow it.
namespace opline::sampling {

// How far to each side of the instruction a loop is looked for. Unrolled matmuls are long.
inline constexpr std::size_t kLongestLoop = 16 << 10;

// `position` is that of an instruction in `code`.
CodeKind KindOfArmCode(std::span<const std::uint8_t> code, std::size_t position);
// In the machine code of this processor.
CodeKind KindOfCode(std::span<const std::uint8_t> code, std::size_t position);
// Of the widest vectors that this processor computes with.
int VectorBits();

// What a stretch of code is made of.
struct InstructionMix {
  void AddVector(int bits) { ++vector, vector_bits = vector_bits > bits ? vector_bits : bits; }
  CodeKind Kind() const;

  int all = 0;
  int matrix = 0;
  int vector = 0;  // That compute.
  int vector_bits = 0;
  int scalar_floats = 0;
  int logic = 0;  // On vectors. Scalar code has these too, for signs and choices.
  int logic_bits = 0;
  int moves = 0;  // Of vectors, shuffles too.
  int pauses = 0;
};

}  // namespace opline::sampling
