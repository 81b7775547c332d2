#include <array>

#include "kit/runtime.h"
#include "models/gguf/format.h"
#include "runtimes/llama/abi/llama.h"
#include "runtimes/llama/resolve/resolve.h"

namespace opline::llama {
namespace {

constexpr std::array<std::string_view, 3> kAliases = {kRuntime, "ggml", "whisper.cpp"};
constexpr HookInfo kHook{.name = "ggml", .title = "llama.cpp and ggml"};

constexpr std::array kFormats = {FormatScore{&gguf::kFormat, FormatScore::kNative}};
constexpr RunSupport kRun{
    .formats = kFormats,
    .library = {.file = "libllama.so",
                .variable = "LLAMA_CPP_LIB_PATH",
                .program = "llama-bench",
                .package = "llama_cpp",
                .how_to_install = "'conda install -c conda-forge llama.cpp', or 'pip install "
                                  "llama-cpp-python', which compiles it"},
    .backends = {.automatic = "auto"},
    .generates = true};

using enum BackendClass;
constexpr std::array kBackends = {KnownBackend{"CPU", {kCpu}},
                                  KnownBackend{"BLAS", {.kind = kCpu, .dequantizes_weights = true}},
                                  KnownBackend{"CANN", {kDevice}},
                                  KnownBackend{"CUDA", {kDevice}},
                                  KnownBackend{"Metal", {kDevice}},
                                  KnownBackend{"MTL", {kDevice}},
                                  KnownBackend{"MUSA", {kDevice}},
                                  KnownBackend{"OpenCL", {kDevice}},
                                  KnownBackend{"ROCm", {kDevice}},
                                  KnownBackend{"SYCL", {kDevice}},
                                  KnownBackend{"Vulkan", {kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "llama",
                                          .title = "llama.cpp",
                                          .aliases = kAliases,
                                          .backends = kBackends,
                                          .resolve = Resolve,
                                          .hook = &kHook,
                                          .run = &kRun};

}  // namespace opline::llama
