// Runs a model on the user's ONE, with the hook built in.
#include <opline/opline.h>

#include <sched.h>
#include <sys/sysinfo.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "kit/hook/load_timer.h"
#include "kit/hook/redirect.h"
#include "kit/hook/run.h"
#include "kit/runner/hooked_run.h"
#include "kit/runner/shared_library.h"
#include "runtimes/onert/abi/api.h"
#include "runtimes/onert/hook/calls.h"

namespace opline::onert {
namespace {

namespace fs = std::filesystem;
using runner::Reply;

int g_threads = 0;

// Told of a single processor, ONE takes other kernels for convolutions, which are far slower.
int CountProcessors(hook::Next<int()> next) { return std::max(g_threads, std::min(next(), 2)); }

// Threads that start later inherit it.
void StayOnThisProcessor() {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(sched_getcpu(), &only);
  sched_setaffinity(0, sizeof(only), &only);
}

// NUM_THREADS sizes only ruy's pool. Eigen's has a thread for each of the machine's processors.
void LimitThreads(int threads) {
  g_threads = threads;
  if (threads == 1) StayOnThisProcessor();
  setenv("NUM_THREADS", std::to_string(threads).c_str(), 1);
  for (const hook::Library& library : hook::LoadedLibraries())
    hook::Redirects(library).Add<CountProcessors>("get_nprocs");
}

// Each is a plug-in, which lies below the library or beside it.
std::vector<std::string> BackendsBeside(const fs::path& library) {
  std::set<std::string> found;
  std::error_code ignored;
  for (const char* below : {"nnfw/backend", "nnfw", "."}) {
    for (const auto& entry : fs::directory_iterator(library.parent_path() / below, ignored)) {
      const std::string file = entry.path().filename();
      std::string_view name = file;
      if (RemovePrefix(name, "libbackend_") && RemoveSuffix(name, ".so") &&
          !IsOneOf(name, {"cpu", "train"}))
        found.emplace(name);
    }
  }
  std::vector<std::string> backends = {"cpu"};
  backends.insert(backends.end(), found.begin(), found.end());
  return backends;
}

// ONE gives every operator to the first backend of a list, and does not fall back. So a backend
// with only a few is named for those. Returns the list.
std::string ChooseOperatorsFor(const std::string& backend) {
  if (!IsOneOf(backend, {"ruy", "xnnpack"})) return backend;
  setenv("OP_BACKEND_Conv2D", backend.c_str(), 0);
  setenv("OP_BACKEND_FullyConnected", backend.c_str(), 0);
  if (backend == "xnnpack") setenv("OP_BACKEND_DepthwiseConv2D", backend.c_str(), 0);
  return "cpu;" + backend;
}

// ONE has said why on standard error.
Status Expect(int status, const char* what) {
  if (status == kSuccess) return {};
  return Error{std::string("ONE could not ") + what + " (see its own message above)",
               "it may lack one of the model's operators or types", Fault::kRuntime};
}

class Runner : public runner::Runtime {
 public:
  Result<Reply> Open(const std::string& path) override {
    OPLINE_LET(library, runner::SharedLibrary::Open(path));
    library.Need("nnfw_query_info_u32", query_info_);
    const std::optional<hook::Library> loaded =
        hook::Library::At(reinterpret_cast<const void*>(query_info_));
    for (const hook::Library& one : hook::LoadedLibraries()) AttachToOne(one);
    library.Need("nnfw_create_session", create_);
    library.Need("nnfw_load_model_from_file", load_);
    library.Need("nnfw_set_available_backends", set_backends_);
    library.Need("nnfw_prepare", prepare_);
    library.Need("nnfw_input_tensorinfo", describe_input_);
    library.Need("nnfw_set_input_tensorinfo", resize_input_);
    library.Need("nnfw_set_input", set_input_);
    library.Need("nnfw_output_size", count_outputs_);
    library.Need("nnfw_output_tensorinfo", describe_output_);
    library.Need("nnfw_set_output", set_output_);
    library.Need("nnfw_run", run_);
    if (!loaded || !library.missing().empty()) {
      return Error{"'" + path + "' is not ONE's library: it has no " + library.missing(),
                   "name libonert.so with --runtime-lib", Fault::kRuntime};
    }
    return Reply{.runtime_version = VersionOf(query_info_, nullptr),
                 .backends = BackendsBeside(loaded->path())};
  }

  Result<Reply> Load(const runner::LoadRequest& request) override {
    OPLINE_TRY(runner::RequireHook(request));
    inputs_ = request.inputs;
    const int threads = request.threads > 0 ? request.threads : get_nprocs();
    if (request.threads > 0) LimitThreads(threads);
    const std::string backends = ChooseOperatorsFor(request.backend);
    OPLINE_TRY(Expect(create_(&session_), "start"));
    hook::LoadTimer load;
    OPLINE_TRY(Expect(load_(session_, request.model_path.c_str()), "load the model"));
    load.Charge(OPLINE_LOAD_READING);
    OPLINE_TRY(Expect(set_backends_(session_, backends.c_str()), "use that backend"));
    for (std::uint32_t i = 0; i < inputs_.size(); ++i) OPLINE_TRY(Resize(i));
    OPLINE_TRY(Expect(prepare_(session_), "prepare the model"));
    load.Charge(OPLINE_LOAD_COMPILING);
    for (std::uint32_t i = 0; i < inputs_.size(); ++i) {
      TensorInfo info;
      OPLINE_TRY(Expect(describe_input_(session_, i, &info), "describe an input"));
      OPLINE_TRY(
          Expect(set_input_(session_, i, info.type, inputs_[i].data.data(), inputs_[i].data.size()),
                 "take an input"));
    }
    OPLINE_TRY(MakeOutputs());
    const opline_id model = ModelOfSession(session_);
    load.Describe(model);
    opline_set_property(model, "backend", request.backend.c_str());
    opline_set_property(model, "threads", std::to_string(threads).c_str());
    if (request.threads == 1) opline_set_property(model, "cores", "1");
    return Reply{.threads = threads};
  }

  Result<Nanos> Run(runner::RunMode mode) override {
    int status = kSuccess;
    const auto run = [&] { return Expect(status = run_(session_), "run the model"); };
    Result<Nanos> latency = runner::TimeHookedRun(mode, hook::Run::flags, run);
    // The size of some outputs is known only once they have been computed.
    constexpr std::size_t kMostSpareBytes = 1 << 30;
    if (status != kOutputTooSmall || spare_bytes_ >= kMostSpareBytes) return latency;
    spare_bytes_ = std::max<std::size_t>(spare_bytes_ * 32, 1 << 20);
    OPLINE_TRY(MakeOutputs());
    return Run(mode);
  }

  Result<std::vector<runner::Input>> Outputs() override {
    OPLINE_TRY(Run(runner::RunMode::kUnprofiled));
    std::vector<runner::Input> outputs;
    for (std::uint32_t i = 0; i < outputs_.size(); ++i) {
      TensorInfo info;
      OPLINE_TRY(Expect(describe_output_(session_, i, &info), "describe an output"));
      outputs.push_back(
          {.shape = Shape(info.shape().begin(), info.shape().end()), .data = outputs_[i]});
    }
    return outputs;
  }

 private:
  Status Resize(std::uint32_t input) {
    const Shape& shape = inputs_[input].shape;
    TensorInfo info;
    OPLINE_TRY(Expect(describe_input_(session_, input, &info), "describe an input"));
    if (std::ranges::equal(shape, info.shape())) return {};
    if (shape.size() > kMostAxes)
      return Error{"ONE takes inputs of at most 6 dimensions", "choose another runtime"};
    info.rank = static_cast<std::int32_t>(shape.size());
    std::ranges::copy(shape, info.extents.begin());
    return Expect(resize_input_(session_, input, &info), "resize an input");
  }

  Status MakeOutputs() {
    std::uint32_t count = 0;
    OPLINE_TRY(Expect(count_outputs_(session_, &count), "count the outputs"));
    outputs_.resize(count);
    for (std::uint32_t i = 0; i < count; ++i) {
      TensorInfo info;
      OPLINE_TRY(Expect(describe_output_(session_, i, &info), "describe an output"));
      std::size_t bytes = sizeof(std::int64_t);  // Its widest type.
      for (const std::int32_t extent : info.shape()) bytes *= std::max(extent, 1);
      outputs_[i].resize(bytes + spare_bytes_);
      OPLINE_TRY(Expect(set_output_(session_, i, info.type, outputs_[i].data(), outputs_[i].size()),
                        "take an output"));
    }
    return {};
  }

  using SetTensor = int(void* session, std::uint32_t index, int type, void* data, std::size_t size);

  QueryInfo* query_info_ = nullptr;
  int (*create_)(void** session) = nullptr;
  int (*load_)(void* session, const char* path) = nullptr;
  int (*set_backends_)(void* session, const char* names) = nullptr;
  int (*prepare_)(void* session) = nullptr;
  int (*run_)(void* session) = nullptr;
  CountTensors* count_outputs_ = nullptr;
  DescribeTensor* describe_input_ = nullptr;
  DescribeTensor* describe_output_ = nullptr;
  DescribeTensor* resize_input_ = nullptr;
  SetTensor* set_input_ = nullptr;
  SetTensor* set_output_ = nullptr;

  void* session_ = nullptr;
  std::vector<runner::Input> inputs_;
  std::vector<std::string> outputs_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace
}  // namespace opline::onert

int main() {
  opline::onert::Runner runtime;
  opline::runner::Serve(runtime);
}
