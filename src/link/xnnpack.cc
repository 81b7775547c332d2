#include "link/xnnpack.h"

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "graph/operators.h"
#include "link/alignment.h"

namespace opline::link {
namespace {

// A product is never fused away, so pairing one is worth more than any small operation.
constexpr std::uint16_t kPossible = 1, kUsual = 2, kProduct = 6;

// The operators that an operation can be, besides the one of the same name.
const std::map<std::string_view, std::string_view> kOperators = {
    {"Add", "ADD_N"},
    {"ApproxGELU", "GELU"},
    {"Average Pooling", "AVERAGE_POOL_2D"},
    {"Bankders Rounding", "ROUND"},
    {"Bankers Rounding", "ROUND"},
    {"Batch Matrix Multiply", "BATCH_MATMUL"},
    {"Binary Elementwise", "ADD SUB MUL DIV MAXIMUM MINIMUM PRELU POW SQUARED_DIFFERENCE"},
    {"Ceiling", "CEIL"},
    {"Clamp", "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1"},
    {"Constant Pad", "PAD PADV2"},
    {"Convert", "QUANTIZE DEQUANTIZE CAST"},
    {"Convolution", "CONV_2D DEPTHWISE_CONV_2D"},
    {"Copy", "RESHAPE SQUEEZE EXPAND_DIMS CONCATENATION SPLIT READ_VARIABLE ASSIGN_VARIABLE"},
    {"Cosine", "COS"},
    {"Deconvolution", "TRANSPOSE_CONV Convolution2DTransposeBias"},
    {"Divide", "DIV"},
    {"Dynamic Fully Connected", "FULLY_CONNECTED BATCH_MATMUL"},
    {"Fully Connected", "BATCH_MATMUL CONV_2D"},
    {"Global Average Pooling", "MEAN AVERAGE_POOL_2D"},
    {"Max Pooling", "MAX_POOL_2D"},
    {"Multiply", "MUL"},
    {"Negate", "NEG"},
    {"Power", "POW"},
    {"Reciprocal Square Root", "RSQRT"},
    {"Sigmoid", "LOGISTIC"},
    {"Sine", "SIN"},
    {"Slice", "STRIDED_SLICE"},
    {"Square Root", "SQRT"},
    {"Static Expand Dims", "EXPAND_DIMS"},
    {"Static Reshape", "RESHAPE SQUEEZE EXPAND_DIMS"},
    {"Subtract", "SUB"},
    {"Unary Elementwise",
     "ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC NEG RELU RELU6 "
     "RELU_N1_TO_1 ROUND RSQRT SIN SQRT SQUARE TANH QUANTIZE DEQUANTIZE"},
};

// What XNNPACK makes of an operator when it can simplify it.
const std::map<std::string_view, std::string_view> kRewrites = {
    {"Mean", "AVERAGE_POOL_2D"},  {"Mean Squared", "MEAN"},        {"Square", "MUL"},
    {"Clamp", "MAXIMUM MINIMUM"}, {"Static Reshape", "TRANSPOSE"},
};

bool Lists(const std::map<std::string_view, std::string_view>& table, std::string_view operation,
           std::string_view type) {
  const auto found = table.find(operation);
  if (found == table.end()) return false;
  const std::vector<std::string_view> types = Split(found->second, " ");
  return std::find(types.begin(), types.end(), type) != types.end();
}

std::string Letters(std::string_view name) {
  std::string letters = AsciiLower(name);
  std::erase_if(letters, [](char c) { return c == ' ' || c == '_'; });
  return letters;
}

// "Fully Connected", of "Delegate/Fully Connected (NC, F32) GEMM:3".
std::string_view OperationOf(const Step& step) {
  std::string_view name = step.name;
  RemovePrefix(name, "Delegate/");
  return name.substr(0, std::min(name.find(" ("), name.find(':')));
}

struct XnnpackKind {
  std::string_view name;
  bool is_special;  // A depthwise operation, or an operator whose filter is of one pixel.

  bool operator<(const XnnpackKind& other) const {
    return std::pair(name, is_special) < std::pair(other.name, other.is_special);
  }
};

std::uint16_t XnnpackScore(XnnpackKind operation, XnnpackKind op) {
  if (Letters(operation.name) != Letters(op.name) && !Lists(kOperators, operation.name, op.name))
    return Lists(kRewrites, operation.name, op.name) ? kPossible : 0;
  if (!IsProduct(op.name)) return kUsual;
  if (operation.name == "Fully Connected" && op.name == "CONV_2D" && !op.is_special) return 0;
  return operation.is_special == (op.name == "DEPTHWISE_CONV_2D") ? kProduct : kProduct - 1;
}

// Appends each kind that is new to `kinds`, and returns the position of each there.
std::vector<std::size_t> NumberKinds(const std::vector<XnnpackKind>& all,
                                     std::vector<XnnpackKind>& kinds) {
  std::map<XnnpackKind, std::size_t> numbers;
  std::vector<std::size_t> numbered;
  for (const XnnpackKind& kind : all) {
    numbered.push_back(numbers.try_emplace(kind, numbers.size()).first->second);
    if (kinds.size() < numbers.size()) kinds.push_back(kind);
  }
  return numbered;
}

AlignedPairs AlignKinds(const std::vector<XnnpackKind>& operations,
                        const std::vector<XnnpackKind>& operators) {
  std::vector<XnnpackKind> row_kinds, column_kinds;
  const std::vector<std::size_t> rows = NumberKinds(operations, row_kinds);
  const std::vector<std::size_t> columns = NumberKinds(operators, column_kinds);
  AlignmentScores scores;
  for (const XnnpackKind& operation : row_kinds) {
    std::vector<std::uint16_t>& row = scores.emplace_back();
    for (const XnnpackKind& op : column_kinds) row.push_back(XnnpackScore(operation, op));
  }
  return AlignSequences(rows, columns, scores);
}

}  // namespace

void AlignXnnpack(const std::vector<XnnpackOperator>& layers, const std::vector<StepId>& steps,
                  Profile& profile) {
  if ((layers.size() + 1) * (steps.size() + 1) > kMostAlignmentCells) return;
  std::vector<XnnpackKind> operations, operators;
  for (const StepId id : steps) {
    const Step& step = profile.steps[id];
    operations.push_back({OperationOf(step), Contains(step.name, "DWConv")});
  }
  for (const XnnpackOperator& one : layers) operators.push_back({one.type, one.is_pointwise});
  const auto pairs = AlignKinds(operations, operators);
  std::optional<NodeId> next_product;
  for (std::size_t i = steps.size(); i-- > 0;) {
    Step& step = profile.steps[steps[i]];
    const std::optional<std::size_t> pair = pairs[i];
    // A product's input is reshaped, quantized or packed for it just before.
    const bool prepares =
        next_product && (IsOneOf(operations[i].name, {"Convert", "Static Reshape"}) ||
                         operations[i].name.starts_with("Pack"));
    if (pair || prepares) {
      step.kind = pair ? StepKind::kLayer : StepKind::kInserted;
      step.link = Link::kInferred;
      step.layers = {pair ? layers[*pair].layer : *next_product};
    }
    if (pair || !prepares)
      next_product = pair && IsProduct(operators[*pair].name) ? std::optional(layers[*pair].layer)
                                                              : std::nullopt;
  }
  // An elementwise operator's fused activation runs as an operation of its own.
  for (std::size_t i = 1; i < steps.size(); ++i) {
    const std::optional<std::size_t> before = pairs[i - 1];
    if (pairs[i] || !before || !IsOneOf(operations[i].name, {"Clamp", "Unary Elementwise"}) ||
        !layers[*before].has_fused_activation)
      continue;
    Step& step = profile.steps[steps[i]];
    step.kind = StepKind::kLayer;
    step.link = Link::kInferred;
    step.layers = {layers[*before].layer};
  }
}

}  // namespace opline::link
