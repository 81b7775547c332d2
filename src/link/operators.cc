#include "link/operators.h"

#include <algorithm>
#include <string>

#include "base/strings.h"

namespace opline::link {
namespace {

// "FULLY_CONNECTED" and "FullyConnected" are the same operator.
std::string Plain(std::string_view type) {
  std::string plain = AsciiLower(type);
  std::erase(plain, '_');
  return plain;
}

bool Mentions(std::string_view plain, std::initializer_list<std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](auto word) { return Contains(plain, word); });
}

}  // namespace

bool IsProduct(std::string_view type) {
  const std::string plain = Plain(type);
  if (Contains(plain, "convert")) return false;
  return Mentions(plain, {"conv", "matmul", "mulmat", "gemm", "einsum", "fullyconnected"}) ||
         IsOneOf(plain, {"linear", "dense", "innerproduct"});
}

bool IsLayout(std::string_view type) {
  return IsOneOf(type,
                 {"Cast", "Flatten", "Identity", "MemcpyFromHost", "MemcpyToHost", "ReorderInput",
                  "ReorderOutput", "Reshape", "Squeeze", "Transpose", "Unsqueeze"});
}

bool IsQuantization(std::string_view type) {
  return IsOneOf(type, {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"});
}

bool IsActivation(std::string_view type) {
  return IsOneOf(Plain(type), {"clip", "elu", "gelu", "hardsigmoid", "hardswish", "leakyrelu",
                               "mish", "prelu", "relu", "relu6", "selu", "sigmoid", "silu",
                               "softplus", "softsign", "swish", "tanh", "thresholdedrelu"});
}

bool IsNoOp(std::string_view type) { return type == "Identity" || type == "Dropout"; }

int Priority(std::string_view type) {
  const std::string plain = Plain(type);
  if (IsProduct(type)) return 0;
  if (Mentions(plain, {"attention", "lstm", "gru", "rnn"})) return 1;
  if (Mentions(plain, {"pool", "softmax", "norm", "reduce"}) || plain == "lrn") return 2;
  if (IsOneOf(plain, {"add", "sub", "mul", "div", "pow", "sum", "neg", "not", "sqrt"})) return 4;
  if (IsActivation(type)) return 5;
  if (IsLayout(type) || plain == "pad") return 6;
  if (IsQuantization(type)) return 7;
  return IsNoOp(type) ? 8 : 3;
}

}  // namespace opline::link
