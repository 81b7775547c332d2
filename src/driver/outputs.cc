#include "driver/outputs.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "driver/inputs/elements.h"

namespace opline {
namespace {

double Tolerance(std::string_view type) {
  if (Contains(type, "float16")) return 1e-2;
  return Contains(type, "float") ? 1e-3 : 0;
}

double Difference(const ElementType& type, const std::string& expected, const std::string& actual) {
  Element largest = 0, worst = 0;
  for (std::size_t at = 0; at + type.size <= expected.size(); at += type.size) {
    const Element a = type.load(&expected[at]), b = type.load(&actual[at]);
    if (std::isfinite(a)) largest = std::max(largest, std::abs(a));
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    worst = std::isfinite(a - b) ? std::max(worst, std::abs(a - b)) : INFINITY;
  }
  return worst == 0 ? 0 : static_cast<double>(worst / largest);
}

}  // namespace

Agreement CompareOutputs(const std::vector<runner::Input>& expected,
                         const std::vector<runner::Input>& actual) {
  const auto is_alike = [](const runner::Input& a, const runner::Input& b) {
    return a.name == b.name && a.data_type == b.data_type && a.shape == b.shape;
  };
  if (!std::equal(expected.begin(), expected.end(), actual.begin(), actual.end(), is_alike))
    return {INFINITY, false};
  Agreement agreement{.holds = true};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const ElementType* type = FindElementType(expected[i].data_type);
    if (type == nullptr) continue;
    const double difference = Difference(*type, expected[i].data, actual[i].data);
    agreement.difference = std::max(agreement.difference.value_or(0), difference);
    agreement.holds = agreement.holds && difference <= Tolerance(type->name);
  }
  agreement.holds = agreement.holds && agreement.difference;
  return agreement;
}

}  // namespace opline
