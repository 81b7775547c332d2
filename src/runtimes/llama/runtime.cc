#include <array>

#include "base/proto.h"
#include "kit/runtime.h"
#include "models/gguf/format.h"
#include "runtimes/llama/abi/llama.h"
#include "runtimes/llama/abi/options.h"
#include "runtimes/llama/resolve/resolve.h"

namespace opline::llama {
namespace {

constexpr std::array<std::string_view, 2> kAliases = {kRuntime, "ggml"};
constexpr HookInfo kHook{.name = "ggml", .title = "llama.cpp and ggml"};

// A runner's one run is a prompt and all the tokens after it. A prompt of one token is decoded.
int CountRunsOf(std::string_view phase, const RunnerOptions& options) {
  if (phase == kPrefill) return options.prompt_tokens > 1 ? 1 : 0;
  return phase == kDecode ? options.decode_tokens + (options.prompt_tokens == 1 ? 1 : 0) : 0;
}

Result<Prepared> Prepare(const ModelFile& /*file*/, const RunSettings& settings) {
  constexpr int kUsualPrompt = 128, kUsualDecode = 32;
  const RunnerOptions options{settings.prompt_tokens.value_or(kUsualPrompt),
                              settings.decode_tokens.value_or(kUsualDecode)};
  if (options.prompt_tokens + options.decode_tokens == 0)
    return Error{"there are no tokens to run",
                 "give --prompt-tokens or --decode-tokens more than 0"};
  Prepared prepared{proto::Encode(options), {}};
  for (const char* phase : {kDecode, kPrefill}) {
    const int runs = settings.phase.value_or(phase) == phase ? CountRunsOf(phase, options) : 0;
    if (runs > 0) prepared.phases.push_back({phase, static_cast<std::size_t>(runs)});
  }
  if (!prepared.phases.empty()) return prepared;
  return Error{"these tokens make no run of the phase '" + settings.phase.value_or("") + "'",
               "give --phase prefill or decode, and tokens for it"};
}

constexpr std::array kFormats = {FormatScore{&gguf::kFormat, FormatScore::kNative}};
constexpr RunSupport kRun{.formats = kFormats,
                          .library = {.file = "libllama.so",
                                      .variable = "LLAMA_CPP_LIB_PATH",
                                      .program = "llama-bench",
                                      .package = "llama_cpp",
                                      .how_to_install = "install llama.cpp with shared libraries"},
                          .backends = {.automatic = "auto"},
                          .prepare = Prepare};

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
