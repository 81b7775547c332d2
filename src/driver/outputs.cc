#include "driver/outputs.h"

#include <algorithm>
#include <cmath>

#include "base/counterpart.h"
#include "base/strings.h"
#include "driver/inputs/elements.h"

namespace opline {
namespace {

double Tolerance(std::string_view type) {
  if (Contains(type, "float16")) return 1e-2;
  return Contains(type, "float") ? 1e-3 : 0;
}

// Empty unless both hold equally many numbers of a like kind.
std::optional<OutputDifference> Difference(const runner::Input& a, const runner::Input& b) {
  const ElementType *ours = FindElementType(a.data_type), *theirs = FindElementType(b.data_type);
  const bool are_floats = Contains(a.data_type, "float") && Contains(b.data_type, "float");
  if (ours == nullptr || theirs == nullptr || (ours != theirs && !are_floats)) return std::nullopt;
  const std::size_t count = a.data.size() / ours->size;
  if (b.data.size() / theirs->size != count) return std::nullopt;
  Element largest = 0, worst = 0, products = 0, our_squares = 0, their_squares = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Element x = ours->load(&a.data[i * ours->size]),
                  y = theirs->load(&b.data[i * theirs->size]);
    if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
    if (std::isfinite(x) && std::isfinite(y)) {
      worst = std::max(worst, std::abs(x - y));
      products += x * y, our_squares += x * x, their_squares += y * y;
    } else if (x != y && !(std::isnan(x) && std::isnan(y))) {
      worst = INFINITY;
    }
  }
  if (worst == 0) return OutputDifference{0, 0, 1};
  OutputDifference difference{static_cast<double>(worst / largest), static_cast<double>(worst)};
  if (std::isfinite(worst) && our_squares > 0 && their_squares > 0)
    difference.cosine =
        std::clamp<double>(products / std::sqrt(our_squares * their_squares), -1, 1);
  return difference;
}

// Axes of 1 do not change the order of the elements.
Shape WithoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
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
    const std::optional<OutputDifference> measured = Difference(expected[i], actual[i]);
    if (!measured) continue;
    const double difference = measured->largest;
    agreement.difference = std::max(agreement.difference.value_or(0), difference);
    agreement.holds = agreement.holds && difference <= Tolerance(expected[i].data_type);
  }
  agreement.holds = agreement.holds && agreement.difference;
  return agreement;
}

void NameOutputs(std::vector<runner::Input>& outputs, const std::vector<Input>& declared) {
  for (std::size_t i = 0; i < outputs.size() && outputs.size() == declared.size(); ++i) {
    runner::Input& output = outputs[i];
    if (!output.name.empty()) continue;
    output.name = declared[i].name;
    if (output.shape.empty()) output.shape = declared[i].type.shape.value_or(Shape());
    // A runner's buffer may be larger than what is in it.
    const std::optional<double> bytes = BytesOf({declared[i].type.data_type, output.shape});
    if (!bytes || *bytes > static_cast<double>(output.data.size())) continue;
    output.data_type = declared[i].type.data_type;
    output.data.resize(static_cast<std::size_t>(*bytes));
  }
}

std::optional<OutputDifference> MeasureDifference(const std::vector<runner::Input>& a,
                                                  const std::vector<runner::Input>& b) {
  std::optional<OutputDifference> all;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const runner::Input* other = CounterpartOf(i, a, b);
    if (other == nullptr) continue;
    if (WithoutOnes(other->shape) != WithoutOnes(a[i].shape)) return std::nullopt;
    const std::optional<OutputDifference> one = Difference(a[i], *other);
    if (!one) continue;
    const OutputDifference so_far = all.value_or(*one);
    all = {std::max(so_far.largest, one->largest),
           std::max(so_far.largest_absolute, one->largest_absolute),
           std::min(so_far.cosine, one->cosine)};
  }
  return all;
}

}  // namespace opline
