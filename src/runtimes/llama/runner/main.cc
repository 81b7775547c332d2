// Has the user's llama.cpp read a made-up prompt and go on from it, under the hook.
#include <opline/opline.h>

#include <sched.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>

#include "kit/hook/redirect.h"
#include "kit/runner/serve.h"
#include "kit/runner/shared_library.h"
#include "runtimes/llama/abi/llama.h"
#include "runtimes/llama/hook/attach.h"

namespace opline::llama {
namespace {

namespace fs = std::filesystem;
using Handle = void*;
using runner::Reply;
using runner::RunMode;

constexpr int kErrorLevel = 4;

struct Api {
  void (*backend_init)();
  void (*log_set)(void (*log)(int level, const char* text, void* user), void* user);
  Parameters (*model_default_params)();
  Parameters (*context_default_params)();
  Handle (*model_load_from_file)(const char* path, Parameters parameters);
  Handle (*init_from_model)(Handle model, Parameters parameters);
  Handle (*model_get_vocab)(Handle model);
  std::int32_t (*vocab_n_tokens)(Handle vocabulary);
  bool (*model_has_encoder)(Handle model);
  std::uint32_t (*n_ctx)(Handle context);
  std::uint32_t (*n_batch)(Handle context);
  void (*set_n_threads)(Handle context, std::int32_t for_one, std::int32_t for_many);
  Handle (*get_memory)(Handle context);
  void (*memory_clear)(Handle memory, bool data_too);
  std::int32_t (*decode)(Handle context, Batch batch);
  void (*synchronize)(Handle context);
  const float* (*get_logits_ith)(Handle context, std::int32_t token);
};

void AttachHook() {
  for (const hook::Library& library : hook::LoadedLibraries()) {
    AttachGgml(library);
    AttachLlama(library);
  }
}

// As llama.cpp's own programs choose: two threads on one core only get in each other's way.
int CountCores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::set<std::string> cores;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (!CPU_ISSET(processor, &allowed)) continue;
    std::string siblings = std::to_string(processor);
    std::ifstream("/sys/devices/system/cpu/cpu" + siblings + "/topology/thread_siblings") >>
        siblings;
    cores.insert(siblings);
  }
  return std::max(static_cast<int>(cores.size()), 1);
}

class Runner : public runner::Runtime {
 public:
  Result<Reply> Open(const std::string& path) override {
    OPLINE_LET(library, runner::SharedLibrary::Open(path));
    library.Need("llama_log_set", api_.log_set);
    if (api_.log_set != nullptr) api_.log_set(Log, this);
    LoadBackends(library, fs::path(path).parent_path());
    AttachHook();
    library.Need("llama_backend_init", api_.backend_init);
    library.Need("llama_model_default_params", api_.model_default_params);
    library.Need("llama_context_default_params", api_.context_default_params);
    library.Need("llama_model_load_from_file", api_.model_load_from_file);
    library.Need("llama_init_from_model", api_.init_from_model);
    library.Need("llama_model_get_vocab", api_.model_get_vocab);
    library.Need("llama_vocab_n_tokens", api_.vocab_n_tokens);
    library.Need("llama_model_has_encoder", api_.model_has_encoder);
    library.Need("llama_n_ctx", api_.n_ctx);
    library.Need("llama_n_batch", api_.n_batch);
    library.Need("llama_set_n_threads", api_.set_n_threads);
    library.Need("llama_get_memory", api_.get_memory);
    library.Need("llama_memory_clear", api_.memory_clear);
    library.Need("llama_decode", api_.decode);
    library.Need("llama_synchronize", api_.synchronize);
    library.Need("llama_get_logits_ith", api_.get_logits_ith);
    if (!library.missing().empty())
      return Error{
          "'" + path + "' is no llama.cpp that opline can drive: it lacks " + library.missing(),
          "use one of mid-2025 or later, or: opline record -- llama-bench ...", Fault::kRuntime};
    api_.backend_init();
    const char* (*version)() = nullptr;
    return Reply{.runtime_version = library.Try("ggml_version", version)
                                        ? "on ggml " + std::string(version())
                                        : "",
                 .backends = {"auto", "CPU"}};
  }

  Result<Reply> Load(const runner::LoadRequest& request) override {
    request_ = request;
    generation_ = request.generation.value_or(runner::Generation());
    Parameters parameters = api_.model_default_params();
    static constexpr std::array<Handle, 1> kNoDevices{};
    // The first of a model's parameters is its list of devices.
    if (request.backend == "CPU")
      parameters.words[0] = reinterpret_cast<std::uintptr_t>(kNoDevices.data());
    Handle model = api_.model_load_from_file(request.model_path.c_str(), parameters);
    if (model == nullptr) return Failure("load the model", "check that llama-bench loads it");
    OPLINE_TRY(CreateContext(model));
    const int threads = request.threads > 0 ? request.threads : CountCores();
    api_.set_n_threads(context_, threads, threads);
    vocabulary_ = static_cast<std::uint32_t>(api_.vocab_n_tokens(api_.model_get_vocab(model)));
    std::minstd_rand random;
    for (std::int32_t& token : tokens_)
      token = static_cast<std::int32_t>(random() % std::max(vocabulary_, 1U));

    // It describes every shape of graph, and finds out whether the hook works.
    if (request.why_no_hook) ControlOfThisThread().why_callback = request_.why_no_hook->c_str();
    OPLINE_TRY(Generate(true, OPLINE_RUN_SETUP));
    const opline_id id = ControlOfThisThread().model;
    if (id == 0)
      return Error{"the hook did not attach to this llama.cpp",
                   "use a build with shared libraries (-DBUILD_SHARED_LIBS=ON)", Fault::kRuntime};
    return Reply{.threads = threads};
  }

  Result<Nanos> Run(RunMode mode) override {
    return Generate(mode != RunMode::kUnprofiled, mode == RunMode::kWarmup ? OPLINE_RUN_WARMUP : 0);
  }

  // The logits of the last token.
  Result<std::vector<runner::Input>> Outputs() override {
    OPLINE_TRY(Generate(false, 0));
    const auto* logits = reinterpret_cast<const char*>(api_.get_logits_ith(context_, -1));
    if (logits == nullptr) return std::vector<runner::Input>();
    return std::vector{
        runner::Input{"logits", "float32", {vocabulary_}, {logits, vocabulary_ * sizeof(float)}}};
  }

 private:
  static void Log(int level, const char* text, void* user) {
    std::string& error = static_cast<Runner*>(user)->first_error_;
    if (level == kErrorLevel && error.empty()) error = Split(text, "\n").front();
  }

  // Some builds keep each backend in a library of its own, beside this one or beside the programs.
  static void LoadBackends(const runner::SharedLibrary& library, const fs::path& directory) {
    void (*load_all)(const char* directory) = nullptr;
    Handle (*find)(const char* name) = nullptr;
    if (!library.Try("ggml_backend_load_all_from_path", load_all) ||
        !library.Try("ggml_backend_reg_by_name", find))
      return;
    for (const fs::path& place : {directory, directory / "../bin", directory / "ggml"}) {
      if (find("CPU") == nullptr && !directory.empty()) load_all(place.c_str());
    }
    if (find("CPU") == nullptr) load_all(nullptr);
  }

  Error Failure(const std::string& doing, const std::string& hint) const {
    return {"llama.cpp could not " + doing + (first_error_.empty() ? "" : ": " + first_error_),
            hint, Fault::kRuntime};
  }

  // The first two of a context's parameters are its length and that of a batch.
  Status CreateContext(Handle model) {
    tokens_.resize(static_cast<std::size_t>(generation_.prompt_tokens) + generation_.decode_tokens);
    const std::array sizes = {static_cast<std::uint32_t>(tokens_.size()),
                              static_cast<std::uint32_t>(std::max(generation_.prompt_tokens, 1))};
    Parameters parameters = api_.context_default_params();
    std::memcpy(parameters.words.data(), sizes.data(), sizeof(sizes));
    context_ = api_.init_from_model(model, parameters);
    if (context_ == nullptr || api_.n_ctx(context_) < sizes[0] || api_.n_batch(context_) < sizes[1])
      return Failure("make room for the tokens", "give fewer --prompt-tokens and --decode-tokens");
    if (!api_.model_has_encoder(model) && api_.get_memory(context_) != nullptr) return {};
    return Error{"this model does not generate text by itself",
                 "record a program that uses it: opline record -- llama-embedding ..."};
  }

  Result<Nanos> Generate(bool profiles, std::uint32_t flags) {
    Control& control = ControlOfThisThread();
    control.is_on = profiles;
    control.run_flags = flags;
    api_.memory_clear(api_.get_memory(context_), false);
    const Nanos begin = MonotonicNow();
    for (std::size_t done = 0; done < tokens_.size();) {
      const std::int32_t count = done == 0 ? std::max(generation_.prompt_tokens, 1) : 1;
      if (api_.decode(context_, {.count = count, .tokens = &tokens_[done]}) != 0)
        return Failure("run the model", "check that llama-bench runs it");
      api_.synchronize(context_);
      done += count;
    }
    return MonotonicNow() - begin;
  }

  Api api_{};
  runner::LoadRequest request_;
  runner::Generation generation_;
  Handle context_ = nullptr;
  std::uint32_t vocabulary_ = 0;
  std::vector<std::int32_t> tokens_;
  std::string first_error_;
};

}  // namespace
}  // namespace opline::llama

int main() {
  opline::llama::Runner runtime;
  opline::runner::Serve(runtime);
}
