#include "driver/inputs/formula.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <functional>

#include "base/strings.h"

namespace opline {
namespace {

// Python's arithmetic, with the functions that SymPy and PyTorch print. What is unknown is NaN.
class FormulaReader {
 public:
  using Lookup = std::function<double(std::string_view symbol)>;

  FormulaReader(std::string_view text, Lookup lookup) : rest_(text), lookup_(std::move(lookup)) {}

  // Empty if the text is no formula.
  std::optional<double> Read() && {
    constexpr std::size_t kLongest = 1000;  // Which limits the depth too.
    if (rest_.size() > kLongest) return std::nullopt;
    const double value = Sum();
    return is_sound_ && Take("") && rest_.empty() ? std::optional(value) : std::nullopt;
  }

 private:
  bool Take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return RemovePrefix(rest_, token);
  }

  double Sum() {
    for (double value = Product();;) {
      if (Take("+")) {
        value += Product();
      } else if (Take("-")) {
        value -= Product();
      } else {
        return value;
      }
    }
  }

  double Product() {
    for (double value = Power();;) {
      if (Take("*")) {
        value *= Power();
      } else if (Take("//")) {
        value = std::floor(value / Power());
      } else if (Take("/")) {
        value /= Power();
      } else if (Take("%")) {
        value = Remainder(value, Power());
      } else {
        return value;
      }
    }
  }

  double Power() {
    if (Take("-")) return -Power();
    const double base = Operand();
    if (!Take("**")) return base;
    const double exponent = Power();
    return std::isnan(base + exponent) ? NAN : std::pow(base, exponent);
  }

  double Operand() {
    if (Take("(")) return Closed(Sum());
    const auto end = std::ranges::find_if_not(
        rest_, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    const std::string_view word = rest_.substr(0, end - rest_.begin());
    rest_.remove_prefix(word.size());
    if (word.empty()) return Fail();
    if (const auto number = ParseNumber<std::int64_t>(word)) return static_cast<double>(*number);
    if (!Take("(")) return lookup_(word);
    std::vector<double> arguments = {Sum()};
    while (Take(",")) arguments.push_back(Sum());
    return Closed(Call(AsciiLower(word), arguments));
  }

  double Call(const std::string& name, const std::vector<double>& all) {
    const double first = all.front(), last = all.back();
    if (IsOneOf(name, {"max", "min"})) {
      if (std::ranges::any_of(all, [](double one) { return std::isnan(one); })) return NAN;
      return name == "max" ? std::ranges::max(all) : std::ranges::min(all);
    }
    if (all.size() == 1 && name == "floor") return std::floor(first);
    if (all.size() == 1 && IsOneOf(name, {"ceil", "ceiling"})) return std::ceil(first);
    if (all.size() == 2 && name == "floordiv") return std::floor(first / last);
    if (all.size() == 2 && IsOneOf(name, {"mod", "pythonmod"})) return Remainder(first, last);
    return Fail();
  }

  static double Remainder(double a, double b) { return a - b * std::floor(a / b); }
  double Closed(double value) { return Take(")") ? value : Fail(); }
  double Fail() {
    is_sound_ = false;
    return NAN;
  }

  std::string_view rest_;
  Lookup lookup_;
  bool is_sound_ = true;
};

}  // namespace

std::vector<std::string> SymbolsInFormula(std::string_view text) {
  std::vector<std::string> symbols;
  const auto note = [&](std::string_view symbol) { return symbols.emplace_back(symbol), 1.0; };
  if (!FormulaReader(text, note).Read() || (symbols.size() == 1 && symbols.front() == text))
    return {};
  return symbols;
}

std::optional<std::int64_t> EvaluateFormula(std::string_view text,
                                            const std::map<std::string, std::int64_t>& sizes) {
  constexpr double kLargestExact = 0x1p53;
  const auto look_up = [&](std::string_view symbol) -> double {
    const auto found = sizes.find(std::string(symbol));
    return found != sizes.end() ? static_cast<double>(found->second) : NAN;
  };
  const double value = FormulaReader(text, look_up).Read().value_or(NAN);
  if (value >= 0 && value < kLargestExact && value == std::floor(value))
    return static_cast<std::int64_t>(value);
  return std::nullopt;
}

}  // namespace opline
