// AArch64's instructions have one size, and their classes are a few masks.
#include <sys/prctl.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "collector/sampling/code_kinds.h"

namespace opline::sampling {
namespace {

struct Encoding {
  bool Fits(std::uint32_t word) const { return (word & mask) == bits; }

  std::uint32_t mask;
  std::uint32_t bits;
};

bool IsAny(std::uint32_t word, std::initializer_list<Encoding> encodings) {
  return std::ranges::any_of(encodings, [&](Encoding one) { return one.Fits(word); });
}

constexpr Encoding kJump{0xFC000000, 0x14000000}, kReturn{0xFFFFF000, 0xD65F0000};

// In instructions. Empty unless it is a branch that does not call.
std::optional<std::int32_t> BranchDistance(std::uint32_t word) {
  constexpr Encoding kIfCondition{0xFF000000, 0x54000000}, kIfZero{0x7E000000, 0x34000000},
      kIfBit{0x7E000000, 0x36000000};
  const auto field = [&](int low, int bits) {
    return static_cast<std::int32_t>(word << (32 - low - bits)) >> (32 - bits);
  };
  if (kJump.Fits(word)) return field(0, 26);
  if (IsAny(word, {kIfCondition, kIfZero})) return field(5, 19);
  return kIfBit.Fits(word) ? std::optional(field(5, 14)) : std::nullopt;
}

int ScalableBits() {
  const int bytes = prctl(PR_SVE_GET_VL);
  return bytes > 0 ? (bytes & PR_SVE_VL_LEN_MASK) * 8 : 128;
}

void CountArm(std::uint32_t word, InstructionMix& mix) {
  constexpr std::uint32_t kAll = UINT32_MAX;
  constexpr Encoding kYield{kAll, 0xD503203F}, kWaitForEvent{kAll, 0xD503205F},
      kBarrier{kAll, 0xD5033FDF};
  constexpr Encoding kSme{0x9E000000, 0x80000000}, kSve{0x1E000000, 0x04000000},
      kNeon{0x9E000000, 0x0E000000}, kScalarFloat{0x1E000000, 0x1E000000};
  // sdot, udot and usdot; the same by element; smmla and its kin; bfdot and bfmmla.
  constexpr Encoding kDot{0x9FE0F400, 0x0E809400}, kDotByElement{0x9FC0F400, 0x0F80E000},
      kInt8Tile{0xDFE0F400, 0x4E80A400}, kBfloatDot{0xBFE0EC00, 0x2E40EC00};
  constexpr Encoding kSveDot{0xFF80F800, 0x44800000}, kSveTile{0xFF20FC00, 0x45009800};
  constexpr Encoding kSveMemory{0x9E000000, 0x84000000}, kSvePredicate{0xFF000000, 0x25000000},
      kSveCount{0xFF20C000, 0x0420C000};
  constexpr Encoding kNeonLogic{0x9F20FC00, 0x0E201C00}, kNeonShuffle{0x9F208000, 0x0E000000},
      kNeonConstant{0x9FF80400, 0x0F000400};
  constexpr Encoding kQuad{0xFE800000, 0x3C800000}, kQuadPair{0xFE000000, 0xAC000000},
      kStructure{0xBE000000, 0x0C000000};
  ++mix.all;
  if (IsAny(word, {kYield, kWaitForEvent, kBarrier})) {
    ++mix.pauses;
  } else if (IsAny(word, {kSme, kDot, kDotByElement, kInt8Tile, kBfloatDot, kSveDot, kSveTile})) {
    ++mix.matrix;
  } else if (IsAny(word, {kSveMemory, kNeonShuffle, kNeonConstant, kQuad, kQuadPair, kStructure})) {
    ++mix.moves;
  } else if (kNeonLogic.Fits(word)) {
    // With one register twice it is a move.
    ++((word >> 5 & 31) == (word >> 16 & 31) ? mix.moves : mix.logic);
  } else if (kNeon.Fits(word)) {
    mix.AddVector(128);
  } else if (kSve.Fits(word)) {
    static const int kBits = ScalableBits();
    if (!IsAny(word, {kSvePredicate, kSveCount})) mix.AddVector(kBits);
  } else if (kScalarFloat.Fits(word)) {
    ++mix.scalar_floats;
  }
}

}  // namespace

CodeKind KindOfArmCode(std::span<const std::uint8_t> code, std::size_t position) {
  constexpr std::ptrdiff_t kLongestStraight = 64;
  const auto count = static_cast<std::ptrdiff_t>(code.size() / 4),
             own = static_cast<std::ptrdiff_t>(position / 4);
  const auto word_at = [&](std::ptrdiff_t index) {
    std::uint32_t word = 0;
    std::memcpy(&word, &code[4 * index], sizeof(word));
    return word;
  };
  std::ptrdiff_t begin = own, end = std::min(own + kLongestStraight, count);
  for (std::ptrdiff_t at = own; at < count; ++at) {
    const std::uint32_t word = word_at(at);
    if (kReturn.Fits(word) || kJump.Fits(word)) end = std::min(end, at + 1);
    if (kReturn.Fits(word)) break;
    const std::ptrdiff_t target = at + BranchDistance(word).value_or(1);
    if (target > own || target < 0) continue;
    begin = target, end = at + 1;
    break;
  }
  InstructionMix mix;
  for (std::ptrdiff_t at = begin; at < end; ++at) CountArm(word_at(at), mix);
  return mix.Kind();
}

#if defined(__aarch64__)
CodeKind KindOfCode(std::span<const std::uint8_t> code, std::size_t position) {
  return KindOfArmCode(code, position);
}

int VectorBits() { return ScalableBits(); }
#endif

}  // namespace opline::sampling
