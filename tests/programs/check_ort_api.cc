// Compiles only if our declarations agree with ONNX Runtime's own header.
#include <onnxruntime_c_api.h>

#include <type_traits>

#include "models/onnx/bytes/schema.h"
#include "runtimes/onnxruntime/abi/api.h"

// We declare their enums as int, and leave out noexcept.
template <typename T>
struct Plain : std::conditional<std::is_enum_v<T>, int, T> {};

template <typename R, typename... Arguments>
auto Simplify(R (*)(Arguments...)) ->
    typename Plain<R>::type (*)(typename Plain<Arguments>::type...);

template <typename R, typename... Arguments>
struct Plain<R (*)(Arguments...)> {
  using type = R (*)(typename Plain<Arguments>::type...);
};

template <>
struct Plain<ONNXTensorElementDataType*> : Plain<int*> {};

using opline::onnxruntime::RunCallback;

#define CHECK(position, name, ...)                                   \
  static_assert(offsetof(OrtApi, name) == position * sizeof(void*)); \
  static_assert(std::is_same_v<decltype(Simplify(OrtApi::name)), std::add_pointer_t<__VA_ARGS__>>);
OPLINE_ORT_FUNCTIONS(CHECK)

static_assert(offsetof(OrtApiBase, GetApi) == 0 && offsetof(OrtApiBase, GetVersionString) == 8);
static_assert(ORT_ENABLE_BASIC == 1 && ORT_ENABLE_EXTENDED == 2);
static_assert(ORT_SEQUENTIAL == 0 && ORT_LOGGING_LEVEL_FATAL == 4 && ORT_NO_SUCHFILE == 3 &&
              ORT_INVALID_PROTOBUF == 7 && ORT_INVALID_GRAPH == 10);
static_assert(opline::onnx::DataTypeCode("float16") == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 &&
              opline::onnx::DataTypeCode("bfloat16") == ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16 &&
              opline::onnx::DataTypeCode("uint64") == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64);
