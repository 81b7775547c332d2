#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "base/result.h"

// The part of LiteRT's C interface that we use. Its wheel has no headers.
namespace opline::litert {

using Handle = void*;
using Code = int;  // 0 is success.

struct Layout {
  std::uint32_t rank : 7;
  std::uint32_t has_strides : 1;
  std::array<std::int32_t, 8> extents;
  std::array<std::uint32_t, 8> strides;
};

struct RankedType {
  int element_type;
  Layout layout;
};

inline Status Checked(Code code) {
  if (code == 0) return {};
  return Error{"status " + std::to_string(code), "", Fault::kRuntime};
}

inline constexpr int kCpuAccelerator = 1, kLockToWrite = 1;

struct Api {
  static Result<Api> Load(const std::string& path);

  // For inputs or for outputs.
  struct Side {
    Code (*Count)(Handle signature, std::size_t* count);
    Code (*Tensor)(Handle signature, std::size_t position, Handle* tensor);
  };

  Side inputs;
  Side outputs;
  Code (*CreateEnvironment)(int options, const void* values, Handle* environment);
  Code (*CreateModelFromFile)(Handle environment, const char* path, Handle* model);
  Code (*CreateModelFromBuffer)(Handle environment, const void* bytes, std::size_t size,
                                Handle* model);
  Code (*GetNumModelSignatures)(Handle model, std::size_t* count);
  Code (*GetModelSignature)(Handle model, std::size_t position, Handle* signature);
  Code (*GetSignatureSubgraph)(Handle signature, Handle* subgraph);
  Code (*GetModelSubgraph)(Handle model, std::size_t position, Handle* subgraph);
  Code (*GetSubgraphInput)(Handle subgraph, std::size_t position, Handle* tensor);
  Code (*GetTensorIndex)(Handle tensor, std::uint32_t* position);
  Code (*GetRankedTensorType)(Handle tensor, RankedType* type);
  Code (*CreateOptions)(Handle* options);
  Code (*SetOptionsHardwareAccelerators)(Handle options, int accelerators);
  Code (*CreateOpaqueOptions)(const char* id, void* text, void (*release)(void*), Handle* opaque);
  Code (*AddOpaqueOptions)(Handle options, Handle opaque);
  Code (*CreateCompiledModel)(Handle environment, Handle model, Handle options, Handle* compiled);
  void (*DestroyCompiledModel)(Handle compiled);
  Code (*CompiledModelResizeInputTensorNonStrict)(Handle compiled, std::size_t signature,
                                                  std::size_t input, const int* extents,
                                                  std::size_t rank);
  Code (*GetCompiledModelOutputTensorLayouts)(Handle compiled, std::size_t signature,
                                              std::size_t count, Layout* layouts, bool allocate);
  Code (*GetCompiledModelInputBufferRequirements)(Handle compiled, std::size_t signature,
                                                  std::size_t position, Handle* requirements);
  Code (*CreateTensorBufferFromHostMemory)(const RankedType* type, void* memory, std::size_t size,
                                           void (*release)(void*), Handle* buffer);
  Code (*CreateManagedTensorBufferFromRequirements)(Handle environment, const RankedType* type,
                                                    Handle requirements, Handle* buffer);
  Code (*GetTensorBufferSize)(Handle buffer, std::size_t* bytes);
  Code (*LockTensorBuffer)(Handle buffer, void** data, int mode);
  Code (*UnlockTensorBuffer)(Handle buffer);
  void (*DestroyTensorBuffer)(Handle buffer);
  Code (*RunCompiledModel)(Handle compiled, std::size_t signature, std::size_t input_count,
                           Handle* inputs, std::size_t output_count, Handle* outputs);
  Code (*CreateAccelerator)(Handle* accelerator);
  Code (*SetAcceleratorGetName)(Handle accelerator, Code (*get)(Handle, const char** name));
  Code (*SetAcceleratorGetHardwareSupport)(Handle accelerator, Code (*get)(Handle, int* kinds));
  Code (*SetDelegateFunction)(Handle accelerator,
                              Code (*create)(Handle runtime, Handle environment, Handle accelerator,
                                             Handle options, Handle* wrapper));
  Code (*WrapDelegate)(void* delegate, void (*release)(void*), Handle* wrapper);
  Code (*RegisterAccelerator)(Handle environment, Handle accelerator, void* data,
                              void (*release)(void*));
};

}  // namespace opline::litert
