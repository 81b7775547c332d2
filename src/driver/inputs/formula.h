#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Exporters name an extent after how it follows from others: "past + new", "2*(h//4)".
namespace opline {

// Empty if the text is only a symbol, or no formula.
std::vector<std::string> SymbolsInFormula(std::string_view text);

// Empty unless every symbol has a size, and so has the result.
std::optional<std::int64_t> EvaluateFormula(std::string_view text,
                                            const std::map<std::string, std::int64_t>& sizes);

}  // namespace opline
