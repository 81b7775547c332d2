#include "kit/import/decimal.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

namespace opline {
namespace {

std::optional<Nanos> Microseconds(std::string_view text) {
  return ParseTime(text, TimeUnit::kMicroseconds);
}

TEST(ParseTime, KeepsEveryNanosecondHoweverItIsSpelled) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto ns = static_cast<std::int64_t>(random() % 2'000'000'000'000'000'000) >> (i % 60);
    const std::string plain = fmt::format("{}.{:03}", ns / 1000, ns % 1000);
    EXPECT_EQ(Microseconds(plain), Nanos(ns));
    EXPECT_EQ(Microseconds(plain + "49"), Nanos(ns));
    EXPECT_EQ(Microseconds(plain + "5"), Nanos(ns + 1));
    EXPECT_EQ(Microseconds(fmt::format("-{}E-3", ns)), Nanos(-ns));
  }
  EXPECT_EQ(ParseTime("1.5e+02", TimeUnit::kMilliseconds), Nanos(150'000'000));
}

TEST(ParseTime, RefusesWhatIsNoTime) {
  for (const char* text :
       {"", ".", "-", "1e", "1.2.3", "12 ", "NaN", "0x10", "1e30", "9999999999999999999"})
    EXPECT_EQ(Microseconds(text), std::nullopt) << text;
}

}  // namespace
}  // namespace opline
