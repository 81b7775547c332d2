#include "models/tflite/schema.h"

#include <map>

#include "base/strings.h"

namespace opline::tflite {
namespace {

// In the order of their codes.
constexpr std::string_view kOperators =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 "
    "RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS "
    "SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT "
    "LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG "
    "PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE "
    "EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD "
    "REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE "
    "RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D "
    "IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
    "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE "
    "RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD "
    "STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP "
    "STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE "
    "STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE "
    "STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE "
    "STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT "
    "STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA "
    "STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE "
    "STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW "
    "STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE ";
constexpr std::string_view kDataTypes =
    "float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64 "
    "resource variant uint32 uint16 int4 bfloat16 int2 uint4 float8_e4m3fn float8_e5m2";

// Circle's own, counting down from -1.
constexpr std::string_view kCircleOperators =
    " INSTANCE_NORM BCQ_FULLY_CONNECTED BCQ_GATHER GRU RMS_NORM ROPE RUN_MODEL ATTENTION";
constexpr std::string_view kCircleDataTypes = "uint4 q4_0 q4_1 q8_0 q8_1 mxfp4";

std::string_view Word(const std::vector<std::string_view>& words, std::int64_t position) {
  return position >= 0 && position < std::ssize(words) ? words[position] : "";
}

}  // namespace

std::string OperatorName(std::int64_t code) {
  static const std::vector<std::string_view> kNames = Split(kOperators, " ");
  const std::string_view name =
      code < 0 ? Word(Split(kCircleOperators, " "), -code - 1) : Word(kNames, code);
  return name.empty() ? "OPERATOR_" + std::to_string(code) : std::string(name);
}

std::string_view DataTypeName(std::int64_t code) {
  static const std::vector<std::string_view> kNames = Split(kDataTypes, " ");
  return code < 0 ? Word(Split(kCircleDataTypes, " "), -code - 1) : Word(kNames, code);
}

std::string_view WordOf(Option::Kind kind, std::int64_t code) {
  if (kind == Option::kPadding) return Word({"SAME", "VALID"}, code);
  return Word({"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"}, code);
}

const std::vector<Option>& OptionsOf(std::int64_t table) {
  using enum Option::Kind;
  const Option padding{"padding", kPadding}, activation{"fused_activation_function", kActivation},
      stride_w{"stride_w"}, stride_h{"stride_h"}, dilation_w{"dilation_w_factor", kInt, 1},
      dilation_h{"dilation_h_factor", kInt, 1}, axis{"axis"}, unused{""};
  static const std::map<std::int64_t, std::vector<Option>> kTables = {
      {1, {padding, stride_w, stride_h, activation, dilation_w, dilation_h}},
      {2, {padding, stride_w, stride_h, {"depth_multiplier"}, activation, dilation_w, dilation_h}},
      {5, {padding, stride_w, stride_h, {"filter_width"}, {"filter_height"}, activation}},
      {8, {activation, unused, {"keep_num_dims", kFlag}, {"asymmetric_quantize_inputs", kFlag}}},
      {9, {{"beta", kFloat}}},
      {10, {axis, activation}},
      {11, {activation}},
      {15, {unused, unused, {"align_corners", kFlag}, {"half_pixel_centers", kFlag}}},
      {19, {{"block_size"}}},
      {21, {activation}},
      {23, {axis, {"batch_dims"}}},
      {27, {{"keep_dims", kFlag}}},
      {28, {activation}},
      {29, {activation}},
      {32,
       {{"begin_mask"}, {"end_mask"}, {"ellipsis_mask"}, {"new_axis_mask"}, {"shrink_axis_mask"}}},
      {35, {{"num_splits"}}},
      {49, {padding, stride_w, stride_h, activation}},
      {59, {{"values_count"}, axis}},
      {64, {{"num"}, axis}},
      {71, {activation, {"cell_clip", kFloat}, {"proj_clip", kFloat}, {"time_major", kFlag}}},
      {74, {{"align_corners", kFlag}, {"half_pixel_centers", kFlag}}},
      {75, {{"alpha", kFloat}}},
      {92, {{"then_subgraph_index"}, {"else_subgraph_index"}}},
      {93, {{"cond_subgraph_index"}, {"body_subgraph_index"}}},
      {94, {{"block_size"}}},
      {101, {{"adj_x", kFlag}, {"adj_y", kFlag}, {"asymmetric_quantize_inputs", kFlag}}},
      {103, {{"init_subgraph_index"}}},
      {106,
       {padding,
        {"stride_d"},
        stride_w,
        stride_h,
        activation,
        {"dilation_d_factor", kInt, 1},
        dilation_w,
        dilation_h}},
      {116, {{"approximate", kFlag}}},
  };
  static const std::vector<Option> kNone;
  const auto found = kTables.find(table);
  return found == kTables.end() ? kNone : found->second;
}

}  // namespace opline::tflite
