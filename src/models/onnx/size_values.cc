#include "models/onnx/size_values.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/strings.h"

namespace opline::onnx {
namespace {

using Values = std::vector<double>;
using Operands = std::vector<Values>;

// `count` of them from `first`, which may count from the end.
std::optional<Values> Part(const Values& all, double first, std::size_t count) {
  const auto size = static_cast<double>(all.size());
  const double begin = std::clamp(first < 0 ? first + size : first, 0.0, size);
  if (!(begin + static_cast<double>(count) <= size)) return std::nullopt;
  const auto from = all.begin() + static_cast<std::ptrdiff_t>(begin);
  return Values(from, from + static_cast<std::ptrdiff_t>(count));
}

std::optional<Values> Gather(const Values& table, const Values& places) {
  Values taken;
  for (const double place : places) {
    const std::optional<Values> one = Part(table, place, 1);
    if (!one) return std::nullopt;
    taken.push_back(one->front());
  }
  return taken;
}

std::optional<Values> ForEachElement(std::string_view type, const Operands& operands,
                                     std::size_t count) {
  static const std::map<std::string_view, double (*)(double, double, double)> kFormulas = {
      {"Add", [](double a, double b, double) { return a + b; }},
      {"Sub", [](double a, double b, double) { return a - b; }},
      {"Mul", [](double a, double b, double) { return a * b; }},
      {"Div", [](double a, double b, double) { return std::trunc(a / b); }},
      {"Equal", [](double a, double b, double) { return a == b ? 1.0 : 0.0; }},
      {"Where", [](double a, double b, double c) { return a != 0 ? b : c; }},
      {"Cast", [](double a, double, double) { return std::trunc(a); }}};
  const auto formula = kFormulas.find(type);
  const auto fits = [&](const Values& one) { return one.size() == 1 || one.size() == count; };
  if (formula == kFormulas.end() || !std::ranges::all_of(operands, fits)) return std::nullopt;
  Values results;
  for (std::size_t i = 0; i < count; ++i) {
    const auto at = [&](std::size_t k) {
      return k < operands.size() ? operands[k][i % operands[k].size()] : 0;
    };
    if (!std::isfinite(results.emplace_back(formula->second(at(0), at(1), at(2)))))
      return std::nullopt;
  }
  return results;
}

}  // namespace

std::optional<Values> ComputeSizes(const Graph& graph, const Node& node) {
  constexpr std::int64_t kLongest = 16;
  const auto& [data_type, shape] = graph.tensors[node.Output(0)].type;
  const std::int64_t length = shape && shape->size() <= 1 ? ElementCount(*shape).value_or(-1) : -1;
  const bool is_whole =
      data_type.starts_with("int") || (data_type == "bool" && node.type == "Equal");
  if (length < 0 || length > kLongest || !is_whole) return std::nullopt;
  const auto count = static_cast<std::size_t>(length);
  const std::optional<Shape>& source = graph.tensors[node.Input(0)].type.shape;
  if (node.type == "Shape") {
    if (!source || !ElementCount(*source)) return std::nullopt;
    return Part({source->begin(), source->end()},
                static_cast<double>(node.Get<std::int64_t>("start", 0)), count);
  }
  if (node.type == "ConstantOfShape") {
    const std::optional<Values>& value = graph.tensors[node.Get("value", kNoTensor)].values;
    return value && value->size() == 1 ? std::optional(Values(count, value->front()))
                                       : std::nullopt;
  }
  Operands operands;
  for (const TensorId id : node.inputs) {
    if (!graph.tensors[id].values) return std::nullopt;
    operands.push_back(graph.tensors[id].values.value_or(Values()));
  }
  if (operands.empty() || !source || source->size() > 1) return std::nullopt;
  if (node.type == "Gather" && operands.size() == 2) return Gather(operands[0], operands[1]);
  if (node.type == "Slice") {
    const bool is_plain = operands.size() > 2 && operands[1].size() == 1 &&
                          (operands.size() < 5 || operands[4] == Values{1});
    return is_plain ? Part(operands[0], operands[1].front(), count) : std::nullopt;
  }
  if (node.type != "Concat") return ForEachElement(node.type, operands, count);
  Values joined;
  for (const Values& part : operands) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

}  // namespace opline::onnx
