#pragma once

#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>

// What `opline record` and the hooks in a recorded process agree on.
namespace opline::hooks {

struct HookInfo {
  const char* name;
  const char* title;
  // A library that defines one of these symbols is of interest.
  std::array<const char*, 2> symbols;
};

inline constexpr std::array kHooks = {
    HookInfo{"onnxruntime", "ONNX Runtime", {"OrtGetApiBase", "PyInit_onnxruntime_pybind11_state"}},
    HookInfo{"opencv", "OpenCV", {"_ZN2cv13parallel_for_ERKNS_5RangeERKNS_16ParallelLoopBodyEd"}},
    HookInfo{"ggml", "llama.cpp and ggml", {"ggml_backend_sched_graph_compute_async"}},
    HookInfo{"opencl", "OpenCL", {"clEnqueueNDRangeKernel"}},
    HookInfo{"openmp", "OpenMP", {"GOMP_parallel", "__kmpc_fork_call"}},
    HookInfo{"pthreadpool", "pthreadpool", {"pthreadpool_parallelize_1d"}},
};

// Both are in libexec/opline.
inline constexpr const char* kPreloadFile = "libopline-preload.so";
inline constexpr const char* kHooksFile = "libopline-hooks.so";

// The names of the hooks to use, with commas between. If it is not set, every hook is on.
inline constexpr const char* kHooksVariable = "OPLINE_HOOKS";

inline bool IsEnabled(std::string_view name) {
  const char* chosen = std::getenv(kHooksVariable);
  if (chosen == nullptr) return true;
  // The preloaded library calls this too, so it must not allocate or throw.
  for (const char* word = chosen;; ++word) {
    const std::size_t size = std::strcspn(word, ",");
    if (std::string_view(word, size) == name) return true;
    word += size;
    if (*word == '\0') return false;
  }
}

}  // namespace opline::hooks
