#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

// ONNX Runtime's wheels ship the library without headers, so the few entry points that we use are
// declared here. Its table of functions only ever grows, which keeps their positions fixed.
// tests/programs/check_ort_api.cc compares this list with the real header.
struct OrtAllocator;
struct OrtApiBase;
struct OrtCUDAProviderOptionsV2;
struct OrtDnnlProviderOptions;
struct OrtEnv;
struct OrtIoBinding;
struct OrtKernelInfo;
struct OrtPrepackedWeightsContainer;
struct OrtROCMProviderOptions;
struct OrtRunOptions;
struct OrtSession;
struct OrtSessionOptions;
struct OrtStatus;
struct OrtTensorRTProviderOptionsV2;
struct OrtTensorTypeAndShapeInfo;
struct OrtTypeInfo;
struct OrtValue;

// clang-format off
#define OPLINE_ORT_FUNCTIONS(X)                                                                    \
  X(1, GetErrorCode, int(const OrtStatus*))                                                        \
  X(2, GetErrorMessage, const char*(const OrtStatus*))                                             \
  X(3, CreateEnv, OrtStatus*(int, const char*, OrtEnv**))                                          \
  X(6, DisableTelemetryEvents, OrtStatus*(const OrtEnv*))                                          \
  X(7, CreateSession,                                                                              \
    OrtStatus*(const OrtEnv*, const char*, const OrtSessionOptions*, OrtSession**))                \
  X(8, CreateSessionFromArray,                                                                     \
    OrtStatus*(const OrtEnv*, const void*, size_t, const OrtSessionOptions*, OrtSession**))        \
  X(9, Run, OrtStatus*(OrtSession*, const OrtRunOptions*, const char* const*,                      \
                       const OrtValue* const*, size_t, const char* const*, size_t, OrtValue**))    \
  X(10, CreateSessionOptions, OrtStatus*(OrtSessionOptions**))                                     \
  X(11, SetOptimizedModelFilePath, OrtStatus*(OrtSessionOptions*, const char*))                    \
  X(12, CloneSessionOptions, OrtStatus*(const OrtSessionOptions*, OrtSessionOptions**))            \
  X(13, SetSessionExecutionMode, OrtStatus*(OrtSessionOptions*, int))                              \
  X(14, EnableProfiling, OrtStatus*(OrtSessionOptions*, const char*))                              \
  X(15, DisableProfiling, OrtStatus*(OrtSessionOptions*))                                          \
  X(22, SetSessionLogSeverityLevel, OrtStatus*(OrtSessionOptions*, int))                           \
  X(23, SetSessionGraphOptimizationLevel, OrtStatus*(OrtSessionOptions*, int))                     \
  X(24, SetIntraOpNumThreads, OrtStatus*(OrtSessionOptions*, int))                                 \
  X(31, SessionGetOutputCount, OrtStatus*(const OrtSession*, size_t*))                             \
  X(37, SessionGetOutputName, OrtStatus*(const OrtSession*, size_t, OrtAllocator*, char**))        \
  X(48, CreateTensorAsOrtValue,                                                                    \
    OrtStatus*(OrtAllocator*, const int64_t*, size_t, int, OrtValue**))                            \
  X(50, IsTensor, OrtStatus*(const OrtValue*, int*))                                               \
  X(51, GetTensorMutableData, OrtStatus*(OrtValue*, void**))                                       \
  X(52, FillStringTensor, OrtStatus*(OrtValue*, const char* const*, size_t))                       \
  X(55, CastTypeInfoToTensorInfo,                                                                  \
    OrtStatus*(const OrtTypeInfo*, const OrtTensorTypeAndShapeInfo**))                             \
  X(60, GetTensorElementType, OrtStatus*(const OrtTensorTypeAndShapeInfo*, int*))                  \
  X(61, GetDimensionsCount, OrtStatus*(const OrtTensorTypeAndShapeInfo*, size_t*))                 \
  X(62, GetDimensions, OrtStatus*(const OrtTensorTypeAndShapeInfo*, int64_t*, size_t))             \
  X(65, GetTensorTypeAndShape, OrtStatus*(const OrtValue*, OrtTensorTypeAndShapeInfo**))           \
  X(76, AllocatorFree, OrtStatus*(OrtAllocator*, void*))                                           \
  X(78, GetAllocatorWithDefaultOptions, OrtStatus*(OrtAllocator**))                                \
  X(82, CreateValue, OrtStatus*(const OrtValue* const*, size_t, int, OrtValue**))                  \
  X(85, KernelInfoGetAttribute_float, OrtStatus*(const OrtKernelInfo*, const char*, float*))       \
  X(86, KernelInfoGetAttribute_int64, OrtStatus*(const OrtKernelInfo*, const char*, int64_t*))     \
  X(87, KernelInfoGetAttribute_string,                                                             \
    OrtStatus*(const OrtKernelInfo*, const char*, char*, size_t*))                                 \
  X(93, ReleaseStatus, void(OrtStatus*))                                                           \
  X(95, ReleaseSession, void(OrtSession*))                                                         \
  X(96, ReleaseValue, void(OrtValue*))                                                             \
  X(98, ReleaseTypeInfo, void(OrtTypeInfo*))                                                       \
  X(99, ReleaseTensorTypeAndShapeInfo, void(OrtTensorTypeAndShapeInfo*))                           \
  X(100, ReleaseSessionOptions, void(OrtSessionOptions*))                                          \
  X(110, SessionEndProfiling, OrtStatus*(OrtSession*, OrtAllocator*, char**))                      \
  X(125, GetAvailableProviders, OrtStatus*(char***, int*))                                         \
  X(126, ReleaseAvailableProviders, OrtStatus*(char**, int))                                       \
  X(130, AddSessionConfigEntry, OrtStatus*(OrtSessionOptions*, const char*, const char*))          \
  X(133, RunWithBinding, OrtStatus*(OrtSession*, const OrtRunOptions*, const OrtIoBinding*))       \
  X(135, ReleaseIoBinding, void(OrtIoBinding*))                                                    \
  X(136, BindInput, OrtStatus*(OrtIoBinding*, const char*, const OrtValue*))                       \
  X(141, ClearBoundInputs, void(OrtIoBinding*))                                                    \
  X(153, SessionOptionsAppendExecutionProvider_ROCM,                                               \
    OrtStatus*(OrtSessionOptions*, const OrtROCMProviderOptions*))                                 \
  X(163, KernelInfoGetAttributeArray_int64,                                                        \
    OrtStatus*(const OrtKernelInfo*, const char*, int64_t*, size_t*))                              \
  X(168, CreateSessionWithPrepackedWeightsContainer,                                               \
    OrtStatus*(const OrtEnv*, const char*, const OrtSessionOptions*,                               \
               OrtPrepackedWeightsContainer*, OrtSession**))                                       \
  X(169, CreateSessionFromArrayWithPrepackedWeightsContainer,                                      \
    OrtStatus*(const OrtEnv*, const void*, size_t, const OrtSessionOptions*,                       \
               OrtPrepackedWeightsContainer*, OrtSession**))                                       \
  X(170, SessionOptionsAppendExecutionProvider_TensorRT_V2,                                        \
    OrtStatus*(OrtSessionOptions*, const OrtTensorRTProviderOptionsV2*))                           \
  X(171, CreateTensorRTProviderOptions, OrtStatus*(OrtTensorRTProviderOptionsV2**))                \
  X(174, ReleaseTensorRTProviderOptions, void(OrtTensorRTProviderOptionsV2*))                      \
  X(192, HasValue, OrtStatus*(const OrtValue*, int*))                                              \
  X(204, SessionOptionsAppendExecutionProvider_CUDA_V2,                                            \
    OrtStatus*(OrtSessionOptions*, const OrtCUDAProviderOptionsV2*))                               \
  X(205, CreateCUDAProviderOptions, OrtStatus*(OrtCUDAProviderOptionsV2**))                        \
  X(208, ReleaseCUDAProviderOptions, void(OrtCUDAProviderOptionsV2*))                              \
  X(216, SessionOptionsAppendExecutionProvider,                                                    \
    OrtStatus*(OrtSessionOptions*, const char*, const char* const*, const char* const*, size_t))   \
  X(228, RegisterCustomOpsLibrary_V2, OrtStatus*(OrtSessionOptions*, const char*))                 \
  X(230, KernelInfo_GetInputCount, OrtStatus*(const OrtKernelInfo*, size_t*))                      \
  X(231, KernelInfo_GetOutputCount, OrtStatus*(const OrtKernelInfo*, size_t*))                     \
  X(233, KernelInfo_GetOutputName, OrtStatus*(const OrtKernelInfo*, size_t, char*, size_t*))       \
  X(234, KernelInfo_GetInputTypeInfo, OrtStatus*(const OrtKernelInfo*, size_t, OrtTypeInfo**))     \
  X(235, KernelInfo_GetOutputTypeInfo, OrtStatus*(const OrtKernelInfo*, size_t, OrtTypeInfo**))    \
  X(239, SessionOptionsAppendExecutionProvider_Dnnl,                                               \
    OrtStatus*(OrtSessionOptions*, const OrtDnnlProviderOptions*))                                 \
  X(240, CreateDnnlProviderOptions, OrtStatus*(OrtDnnlProviderOptions**))                          \
  X(243, ReleaseDnnlProviderOptions, void(OrtDnnlProviderOptions*))                                \
  X(244, KernelInfo_GetNodeName, OrtStatus*(const OrtKernelInfo*, char*, size_t*))                 \
  X(249, KernelInfoGetConstantInput_tensor,                                                        \
    OrtStatus*(const OrtKernelInfo*, size_t, int*, const OrtValue**))                              \
  X(255, CreateROCMProviderOptions, OrtStatus*(OrtROCMProviderOptions**))                          \
  X(258, ReleaseROCMProviderOptions, void(OrtROCMProviderOptions*))                                \
  X(260, RunAsync,                                                                                 \
    OrtStatus*(OrtSession*, const OrtRunOptions*, const char* const*, const OrtValue* const*,      \
               size_t, const char* const*, size_t, OrtValue**, RunCallback, void*))
// clang-format on

namespace opline::onnxruntime {

// The first version that has all of the above: ONNX Runtime 1.16.
inline constexpr std::uint32_t kApiVersion = 16;

using RunCallback = void (*)(void* user, OrtValue** outputs, size_t count, OrtStatus* status);

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// A loaded copy of the library. It is never unloaded, as its threads may outlive any use of it.
struct Api {
  // With an environment of our own.
  static Result<Api> Load(const std::string& library);
  // Given the address of OrtGetApiBase. It calls nothing that needs the library's constructors.
  static Result<Api> Bind(void* get_api_base);
  static Result<Api> Bind(const OrtApiBase* base);

  // Consumes the status.
  Status Check(OrtStatus* status) const;
  // The same, where the cause of a failure is of no interest.
  bool Ok(OrtStatus* status) const {
    if (status != nullptr) ReleaseStatus(status);
    return status == nullptr;
  }
  // Consumes a string that the library allocated.
  std::string Take(char* text) const;
  // The execution providers that it was built with, without "ExecutionProvider".
  Result<std::vector<std::string>> Backends() const;

#define OPLINE_DECLARE(position, name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  OPLINE_ORT_FUNCTIONS(OPLINE_DECLARE)
#undef OPLINE_DECLARE

  void* const* table = nullptr;  // The library's own.
  std::string version;
  OrtEnv* environment = nullptr;
  OrtAllocator* allocator = nullptr;
};

}  // namespace opline::onnxruntime
