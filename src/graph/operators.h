#pragma once

#include <cstdint>
#include <string_view>

namespace opline {

// A recording stores these numbers, which are those of the SDK.
enum class OperatorKind : std::uint8_t {
  kUnknown = 0,
  kConvolution = 1,
  kMatMul = 2,
  kAttention = 3,
  kRecurrent = 4,
  kPooling = 5,
  kNormalization = 6,  // Softmax too.
  kReduction = 7,
  kOther = 8,
  kArithmetic = 9,  // On each element.
  kActivation = 10,
  kLayout = 11,  // Layout changes, copies, casts and padding.
  kQuantization = 12,
  kNoOp = 13,
};

inline OperatorKind OperatorKindNumbered(std::uint32_t number) {
  const bool is_known = number <= static_cast<std::uint32_t>(OperatorKind::kNoOp);
  return is_known ? static_cast<OperatorKind>(number) : OperatorKind::kUnknown;
}

inline bool IsProduct(OperatorKind kind) {
  return kind == OperatorKind::kConvolution || kind == OperatorKind::kMatMul;
}

// Lower ranks first. A fused step counts under the member that ranks first.
int Priority(OperatorKind kind);

}  // namespace opline

// What an operator's name says, for linking and where nothing is declared.
namespace opline::link {

OperatorKind KindOf(std::string_view type);

// What ONNX calls an operator of TFLite, ggml or OpenVINO that it has too. Any other keeps its
// name.
std::string_view CommonType(std::string_view type);

// Convolutions and matrix products.
bool IsProduct(std::string_view type);
// Layout changes, copies and casts: the only steps that can be `inserted`.
bool IsLayout(std::string_view type);
bool IsQuantization(std::string_view type);
bool IsActivation(std::string_view type);
// It multiplies integers, whatever its inputs were.
bool IsIntegerOperator(std::string_view type);
// Does nothing at inference time.
bool IsNoOp(std::string_view type);

}  // namespace opline::link
