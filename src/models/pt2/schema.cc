#include "models/pt2/schema.h"

#include <array>

#include "base/strings.h"

namespace opline::pt2 {
namespace {

using json::Member;
using json::Text;
using json::Value;

// The schema numbers them in its own way.
const char* TypeName(const Value& number) {
  static constexpr std::array kNames = {
      "",        "uint8",   "int8",      "int16",     "int32",      "int64", "float16",
      "float32", "float64", "complex32", "complex64", "complex128", "bool",  "bfloat16"};
  return number.IsUint() && number.GetUint() < kNames.size() ? kNames[number.GetUint()] : "";
}

std::int64_t IntegerIn(const Value& size) {
  const Value& number = Member(size, "as_int");
  return number.IsInt64() && number.GetInt64() >= 0 ? number.GetInt64() : -1;
}

// From "Symbol('s27', integer=True)" to "s27". One that is computed from others has no name.
std::string SymbolIn(std::string_view expression) {
  return RemovePrefix(expression, "Symbol('")
             ? std::string(expression.substr(0, expression.find('\'')))
             : "";
}

}  // namespace

Status ParseProgram(std::string& text, rapidjson::Document& root) {
  root.ParseInsitu<rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag>(text.data());
  if (root.HasParseError() || !Member(Member(root, "graph_module"), "signature").IsObject())
    return Error{"its graph is not in a form that opline knows", "export the model again"};
  return {};
}

std::span<const Value> Items(const Value& list) {
  return list.IsArray() ? std::span(list.Begin(), list.End()) : std::span<const Value>();
}

TensorId AddTensor(Graph& graph, std::string_view name, const Value& form) {
  Tensor tensor;
  tensor.name = name;
  tensor.type.data_type = TypeName(Member(form, "dtype"));
  Shape shape, sample;
  for (const Value& size : Items(Member(form, "sizes"))) {
    const Value& symbolic = Member(size, "as_expr");
    shape.push_back(IntegerIn(size));
    sample.push_back(IntegerIn(symbolic.IsNull() ? size : Member(symbolic, "hint")));
    tensor.extent_names.push_back(SymbolIn(Text(Member(symbolic, "expr_str"))));
  }
  tensor.type.shape = std::move(shape);
  const TensorId id = graph.tensors.Add(std::move(tensor));
  graph.sample_shapes[id] = std::move(sample);
  return id;
}

}  // namespace opline::pt2
