#include "graph/operators.h"

#include <algorithm>
#include <map>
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

std::string_view CommonType(std::string_view type) {
  static const auto kNames = [] {
    std::map<std::string_view, std::string_view> names;
    for (const std::string_view pair : Split(
             "ABS=Abs ADD=Add ADD_N=Sum ARG_MAX=ArgMax ARG_MIN=ArgMin BROADCAST_TO=Expand "
             "CAST=Cast CEIL=Ceil "
             "CONCAT=Concat CONCATENATION=Concat CONT=Cast COS=Cos CPY=Cast "
             "DEPTH_TO_SPACE=DepthToSpace "
             "DEQUANTIZE=DequantizeLinear DIV=Div DUP=Cast ELU=Elu EQUAL=Equal EXP=Exp "
             "EXPAND_DIMS=Unsqueeze "
             "FLOOR=Floor GATHER=Gather GATHER_ND=GatherND GELU=Gelu GET_ROWS=Gather "
             "GREATER=Greater "
             "HARD_SWISH=HardSwish L2_NORMALIZATION=LpNormalization LEAKY_RELU=LeakyRelu LESS=Less "
             "LOG=Log "
             "LOGISTIC=Sigmoid LOG_SOFTMAX=LogSoftmax MAXIMUM=Max MEAN=ReduceMean MINIMUM=Min "
             "MIRROR_PAD=Pad "
             "MUL=Mul NEG=Neg NORM=LayerNormalization PACK=Concat PAD=Pad PADV2=Pad POW=Pow "
             "PRELU=PRelu "
             "QUANTIZE=QuantizeLinear REDUCE_MAX=ReduceMax REDUCE_MIN=ReduceMin "
             "REDUCE_PROD=ReduceProd "
             "RELU=Relu RELU6=Clip RELU_0_TO_1=Clip RELU_N1_TO_1=Clip REPEAT=Tile RESHAPE=Reshape "
             "RESIZE_NEAREST_NEIGHBOR=Resize RMS_NORM=RMSNormalization ROPE=RotaryEmbedding "
             "ROUND=Round "
             "RSQRT=Sqrt SCALE=Mul SELECT=Where SELECT_V2=Where SHAPE=Shape SIGMOID=Sigmoid "
             "SILU=Swish SIN=Sin "
             "SLICE=Slice SOFTMAX=Softmax SOFT_MAX=Softmax SPACE_TO_DEPTH=SpaceToDepth SPLIT=Split "
             "SPLIT_V=Split SQR=Mul SQRT=Sqrt SQUARE=Mul SQUEEZE=Squeeze STRIDED_SLICE=Slice "
             "SUB=Sub "
             "SUM=ReduceSum SUM_ROWS=ReduceSum TANH=Tanh TILE=Tile TRANSPOSE=Transpose "
             "UNPACK=Split "
             "BatchNormInference=BatchNormalization Broadcast=Expand Clamp=Clip "
             "Concatenation=Concat Convert=Cast Divide=Div "
             "HSigmoid=HardSigmoid "
             "HSwish=HardSwish Maximum=Max Minimum=Min Multiply=Mul Negative=Neg PReLU=PRelu "
             "Power=Pow "
             "ReLU=Relu Select=Where ShapeOf=Shape SoftMax=Softmax StridedSlice=Slice Subtract=Sub "
             "VariadicSplit=Split",
             " "))
      names[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
    return names;
  }();
  const auto found = kNames.find(type);
  return found == kNames.end() ? type : found->second;
}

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

bool IsIntegerOperator(std::string_view type) {
  return type.starts_with("QLinear") || Contains(type, "Integer") ||
         IsOneOf(type, {"QGemm", "QAttention", "DynamicQuantizeMatMul", "DynamicQuantizeLSTM",
                        "MatMulNBits"});
}

OperatorKind KindOf(std::string_view type) {
  using enum OperatorKind;
  const std::string plain = Plain(type);
  if (IsProduct(type)) return Contains(plain, "conv") ? kConvolution : kMatMul;
  if (Contains(plain, "attention")) return kAttention;
  if (Mentions(plain, {"lstm", "gru", "rnn"})) return kRecurrent;
  if (Contains(plain, "pool")) return kPooling;
  if ((Mentions(plain, {"softmax", "norm"}) && !Contains(plain, "random")) || plain == "lrn")
    return kNormalization;
  if (Contains(plain, "reduce")) return kReduction;
  if (IsOneOf(plain, {"add", "sub", "mul", "div", "pow", "sum", "neg", "not", "sqrt"}))
    return kArithmetic;
  if (IsActivation(type)) return kActivation;
  if (IsLayout(CommonType(type)) || plain == "pad") return kLayout;
  if (IsQuantization(type)) return kQuantization;
  return IsNoOp(type) ? kNoOp : kOther;
}

}  // namespace opline::link

namespace opline {

int Priority(OperatorKind kind) {
  using enum OperatorKind;
  constexpr int kOfOthers = 3;
  if (IsProduct(kind)) return 0;
  if (kind == kAttention || kind == kRecurrent) return 1;
  if (kind == kPooling || kind == kNormalization || kind == kReduction) return 2;
  return kOfOthers + std::max(static_cast<int>(kind) - static_cast<int>(kOther), 0);
}

}  // namespace opline
