#include "kit/import/decimal.h"

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace opline {

namespace {

constexpr std::int64_t kLimit = kMaxTimeNs / 2;

// Nearly every time is of this form: digits, and no more decimals than make nanoseconds.
std::optional<Nanos> ParsePlainTime(std::string_view text, int most_decimals) {
  constexpr std::array<std::uint64_t, 7> kPowers = {1, 10, 100, 1'000, 10'000, 100'000, 1'000'000};
  constexpr std::size_t kMostDigits = 19;
  std::uint64_t value = 0;
  const char* next = text.begin();
  const auto read_digits = [&] {
    const char* first = next;
    for (; next != text.end() && *next >= '0' && *next <= '9'; ++next)
      value = 10 * value + (*next - '0');
    return next - first;
  };
  if (text.size() > kMostDigits || read_digits() == 0) return std::nullopt;
  if (next != text.end() && *next == '.') ++next;
  const std::ptrdiff_t decimals = read_digits();
  if (next != text.end() || decimals > most_decimals ||
      __builtin_mul_overflow(value, kPowers[most_decimals - decimals], &value) || value >= kLimit)
    return std::nullopt;
  return Nanos(value);
}

}  // namespace

std::optional<Nanos> ParseTime(std::string_view text, TimeUnit unit) {
  if (const std::optional<Nanos> plain = ParsePlainTime(text, static_cast<int>(unit))) return plain;
  const bool is_negative = RemovePrefix(text, "-");
  std::int64_t shift = static_cast<int>(unit);
  const auto is_mark = [](char c) { return c == 'e' || c == 'E'; };
  if (const auto* mark = std::find_if(text.begin(), text.end(), is_mark); mark != text.end()) {
    std::string_view digits(mark + 1, text.end());
    RemovePrefix(digits, "+");
    const std::optional<std::int16_t> exponent = ParseNumber<std::int16_t>(digits);
    if (!exponent) return std::nullopt;
    shift += *exponent;
    text = {text.begin(), mark};
  }
  const std::size_t point = std::min(text.find('.'), text.size());
  if (text.empty() || text == ".") return std::nullopt;
  // How many digits lie before the nanoseconds' point.
  std::int64_t wanted = static_cast<std::int64_t>(point) + shift, value = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    const int digit = text[i] - '0';
    if (digit < 0 || digit > 9 || (wanted > 0 && value > kLimit / 10)) return std::nullopt;
    if (wanted > 0) value = 10 * value + digit;
    if (wanted-- == 0 && digit >= 5) ++value;
  }
  for (; wanted > 0 && value != 0; --wanted, value *= 10) {
    if (value > kLimit / 10) return std::nullopt;
  }
  return value < kLimit ? std::optional(Nanos(is_negative ? -value : value)) : std::nullopt;
}

}  // namespace opline
