#include "base/text.h"

#include <gtest/gtest.h>

#include "base/strings.h"
#include "base/text_map.h"
#include "driver/inputs/elements.h"
#include "exporters/words.h"

namespace opline {
namespace {

TEST(Text, SpellsOutWhatWouldSteerATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\n\xc2\x9b"), "a\\x1b[2J\\x0a\\x9b");
  EXPECT_EQ(Printable("层\xff"), "层\uFFFD");
}

TEST(Text, ShortensInTheMiddleByColumns) {
  EXPECT_EQ(ShortenMiddle("/encoder/layer.0/MatMul", 12), "/enc…/MatMul");
  for (std::size_t width = 0; width < 14; ++width) {
    EXPECT_LE(DisplayWidth(ShortenMiddle("卷积层卷积层卷积", width)), width);
  }
}

TEST(Text, QuotesWordsForAShell) {
  EXPECT_EQ(ShellWord("seq=N"), "seq=N");
  EXPECT_EQ(ShellWord("it's $(x)"), "'it'\\''s $(x)'");
}

TEST(Text, DurationsKeepThreeDigitsAcrossUnits) {
  EXPECT_EQ(DurationText(999.4), "999 ns");
  EXPECT_EQ(DurationText(999.6), "1.00 µs");
  EXPECT_EQ(DurationText(12'345'678), "12.3 ms");
  EXPECT_EQ(DurationText(2.5e9), "2.50 s");
}

TEST(Elements, EveryHalfPrecisionNumberRoundTrips) {
  const ElementType& half = *FindElementType("float16");
  for (std::uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    if ((bits & 0x7FFF) > 0x7C00) continue;  // Not a number.
    std::uint32_t stored = 0;
    half.store(half.load(reinterpret_cast<const char*>(&bits)), reinterpret_cast<char*>(&stored));
    ASSERT_EQ(stored, bits);
  }
  EXPECT_EQ(half.load("\x00\x3E"), 1.5);
}

TEST(TextMap, KeepsTheFirstValueOfEachTextAsItGrows) {
  std::vector<std::string> texts = {""};
  for (int i = 1; i < 1000; ++i) texts.push_back(std::to_string(i));
  TextMap<std::size_t> map;
  EXPECT_EQ(map.Find(""), nullptr);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(map.Insert(texts[i], i), i);
    EXPECT_EQ(map.Find("absent"), nullptr);
    if (i == 100) map.Reserve(300);
  }
  for (std::size_t i = 0; i < texts.size(); ++i) EXPECT_EQ(map.Insert(texts[i], 0), i);
}

}  // namespace
}  // namespace opline
