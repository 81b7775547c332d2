#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The numbers of TFLite's schema that we use.
namespace opline::tflite {

// clang-format off
namespace model { enum : int { kCodes = 1, kSubgraphs = 2, kBuffers = 4, kSignatures = 7 }; }
namespace code { enum : int { kShort = 0, kCustom = 1, kLong = 3 }; }
namespace subgraph { enum : int { kTensors, kInputs, kOutputs, kOperators, kName }; }
namespace tensor { enum : int {
  kShape, kType, kBuffer, kName, kQuantization, kIsVariable, kSignature = 7, kHasRank,
  kExternalBuffer = 10 }; }
namespace quantization { enum : int { kScale = 2, kZeroPoint = 3, kAxis = 6 }; }
namespace op { enum : int { kCode, kInputs, kOutputs, kOptionsTable, kOptions,
  kMutatedInputs = 7, kIntermediates, kLaterOptions = 12 }; }
namespace signature { enum : int { kInputs, kOutputs, kKey, kSubgraph = 4 }; }
namespace tensor_map { enum : int { kName, kTensor }; }
namespace composite { enum : int { kName, kSubgraph }; }
namespace buffer { enum : int { kData, kOffset }; }
// clang-format on

struct Option {
  enum Kind { kInt, kFlag, kFloat, kPadding, kActivation };

  std::string_view name;  // Empty for a field that we pass over.
  Kind kind = kInt;
  std::int32_t usual = 0;
};

std::string OperatorName(std::int64_t code);
// Both are empty for a code that we do not know.
std::string_view DataTypeName(std::int64_t code);
std::string_view WordOf(Option::Kind kind, std::int64_t code);
// The fields of a kind of options, in order.
const std::vector<Option>& OptionsOf(std::int64_t table);

}  // namespace opline::tflite
