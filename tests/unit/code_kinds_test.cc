#include "collector/sampling/code_kinds.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace opline::sampling {
namespace {

// The words are those that the GNU assembler gives.
CodeKind KindOfArmLoop(std::vector<std::uint32_t> body) {
  constexpr std::uint32_t kVectorAdd = 0x4E22D420, kCountDown = 0xF1000442, kRepeat = 0x54000001,
                          kReturn = 0xD65F03C0;
  const auto distance = static_cast<std::uint32_t>(-std::ssize(body) - 1) & 0x7FFFF;
  // What lies around the loop must play no part.
  body.insert(body.end(), {kCountDown, kRepeat | distance << 5, kVectorAdd, kReturn});
  body.insert(body.begin(), kVectorAdd);
  return KindOfArmCode({reinterpret_cast<const std::uint8_t*>(body.data()), 4 * body.size()},
                       4 * (body.size() - 4));
}

TEST(CodeKinds, ArmLoops) {
  constexpr std::uint32_t kLoadPair = 0xAD400400, kLoadOne = 0xBD400000;
  EXPECT_EQ(KindOfArmLoop({kLoadPair, 0x4F821020}), CodeKind::kVector128);          // fmla
  EXPECT_EQ(KindOfArmLoop({kLoadPair, 0x6E221C20}), CodeKind::kVector128);          // eor
  EXPECT_EQ(KindOfArmLoop({kLoadOne, 0x1F020C20, 0x4EA11C20}), CodeKind::kScalar);  // fmadd, mov
  EXPECT_EQ(KindOfArmLoop({kLoadOne, 0x91000400}), CodeKind::kScalar);
  EXPECT_EQ(KindOfArmLoop({0xD503203F}), CodeKind::kSpin);
  // sdot, udot, smmla, bfmmla, bfdot, usdot; two of SVE; fmopa.
  for (const std::uint32_t word : {0x4E829420U, 0x6FA2E020U, 0x4E82A420U, 0x6E42EC20U, 0x6E42FC20U,
                                   0x4E829C20U, 0x44820020U, 0x45029820U, 0x80810000U})
    EXPECT_EQ(KindOfArmLoop({kLoadPair, word}), CodeKind::kMatrix) << std::hex << word;
  // stp, ldr, str, ld1, zip1; ld1w and st1w.
  for (const std::uint32_t word :
       {0xAC810420U, 0x3CC10400U, 0x3D800400U, 0x4C407800U, 0x4E823820U, 0xA540A000U, 0xE540E000U})
    EXPECT_EQ(KindOfArmLoop({word, 0x25A11C00, 0x04B0E3E0}), CodeKind::kCopy) << std::hex << word;
}

TEST(CodeKinds, AnyBytesHaveAKind) {
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    std::vector<std::uint8_t> code(4 + random() % 200);
    for (std::uint8_t& byte : code) byte = static_cast<std::uint8_t>(random());
    const std::size_t position = random() % code.size();
    EXPECT_LE(KindOfCode(code, position), CodeKind::kSpin);
    EXPECT_LE(KindOfArmCode(code, position), CodeKind::kSpin);
  }
}

}  // namespace
}  // namespace opline::sampling
