// Runs a program on the user's ExecuTorch, with the hook built in.
#include <opline/opline.h>

#include <deque>
#include <filesystem>

#include "base/files.h"
#include "kit/hook/module.h"
#include "kit/hook/run.h"
#include "kit/runner/hooked_run.h"
#include "kit/runner/shared_library.h"
#include "runtimes/executorch/abi/names.h"
#include "runtimes/executorch/hook/attach.h"
#include "runtimes/executorch/hook/loading.h"

namespace opline::executorch {
namespace {

namespace fs = std::filesystem;
using hook::Word;
using runner::Reply;

// Room for one of the runtime's objects, which is never destroyed.
template <std::size_t kWords>
using Room = std::array<void*, kWords>;

struct MethodResult {
  void* method;  // Or an ErrorCode.
  bool has_value;
};

// ExecuTorch has said why on standard error.
Error Refused(const std::string& what, ErrorCode code) {
  return {"ExecuTorch could not " + what + " (its error " + std::to_string(code) + ")",
          "see its own message above; it may lack one of the model's backends, operators or data "
          "files",
          Fault::kRuntime};
}

bool IsInCOrder(const TensorHead& tensor) {
  return std::is_sorted(tensor.dim_order, tensor.dim_order + tensor.rank);
}

// Notes such as the new size of the thread pool would come between the report's lines.
void LogProblems(hook::Next<void(Word, char, Word, Word, Word, Word, Word)> next, Word time,
                 char level, Word file, Word function, Word line, Word text, Word size) {
  if (level != 'I') next(time, level, file, function, line, text, size);
}

class Runner : public runner::Runtime {
 public:
  Result<Reply> Open(const std::string& path) override {
    OPLINE_LET(library, runner::SharedLibrary::Open(path));
    library.Need(kGetInput, get_input_);
    const auto loaded = hook::Library::At(reinterpret_cast<const void*>(get_input_));
    if (loaded) OpenPlugins(fs::path(loaded->path()).parent_path());
    for (const hook::Library& one : hook::LoadedLibraries()) hook::Attach(one);
    if (loaded) hook::Redirects(*loaded).Add<LogProblems>("et_pal_emit_log_message");
    library.Need(kExecute, execute_);
    library.Need("_ZNK10executorch7runtime6Method11inputs_sizeEv", count_inputs_);
    library.Need("_ZNK10executorch7runtime6Method12outputs_sizeEv", count_outputs_);
    library.Need("_ZNK10executorch7runtime6Method10get_outputEm", get_output_);
    library.Need("_ZN10executorch7runtime6Method9set_inputERKNS0_6EValueEm", set_input_);
    library.Need("_ZNK10executorch7runtime7etensor10TensorImpl6nbytesEv", count_bytes_);
    library.Need(
        "_ZN10executorch7runtime7etensor10TensorImplC1ENS1_10ScalarTypeElPiPvPhS4_NS0_"
        "19TensorShapeDynamismENS1_10DeviceTypeEa",
        make_tensor_);
    library.Need(
        "_ZN10executorch9extension6module6ModuleC1ERKNSt7__cxx1112basic_stringIcSt11char_"
        "traitsIcESaIcEEENS2_8LoadModeESt10unique_ptrINS_7runtime11EventTracerESt14default_"
        "deleteISE_"
        "EESC_INSD_15MemoryAllocatorESF_ISI_EESK_b",
        make_module_);
    library.Need(
        "_ZN10executorch9extension6module6Module6methodERKNSt7__cxx1112basic_stringIcSt11char_"
        "traitsIcESaIcEEE",
        load_method_);
    if (!loaded || !library.missing().empty()) {
      return Error{
          "'" + path + "' is no ExecuTorch that opline can drive: it has no " + library.missing(),
          "name the libexecutorch.so of a current wheel with --runtime-lib, or profile a "
          "program with 'opline record'",
          Fault::kRuntime};
    }
    return Reply{.runtime_version = VersionBeside(*loaded), .backends = {kKernelBackend}};
  }

  Result<Reply> Load(const runner::LoadRequest& request) override {
    OPLINE_TRY(runner::RequireHook(request));
    for (const std::string& path : request.operator_libraries)
      OPLINE_TRY(runner::SharedLibrary::Open(path));
    const int threads = SetThreads(request.threads);
    OPLINE_TRY(LoadMethod(request));
    const HookedModel* model = ModelOfMethod(method_);
    if (model == nullptr) {
      return Error{"opline does not know the layout of this ExecuTorch's methods",
                   "update opline, or report an ETDump of the model", Fault::kRuntime};
    }
    OPLINE_TRY(MakeInputs(request.inputs));
    opline_set_property(model->id, "backend", request.backend.c_str());
    opline_set_property(model->id, "threads", std::to_string(threads).c_str());
    if (const std::string& layers = request.source_layers; !layers.empty()) {
      opline_attach_graph(model->id, OPLINE_GRAPH_ORIGINAL, runner::kLayersFormat, layers.data(),
                          layers.size());
    }
    return Reply{.threads = threads};
  }

  Result<Nanos> Run(runner::RunMode mode) override {
    // A run may reuse its inputs' memory.
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (const ErrorCode code = set_input_(method_, &values_[i], i); code != kOk)
        return Refused("take input " + std::to_string(i), code);
    }
    return runner::TimeHookedRun(mode, hook::Run::flags, [&]() -> Status {
      const ErrorCode code = execute_(method_);
      return code == kOk ? Status() : Refused("run the model", code);
    });
  }

  Result<std::vector<runner::Input>> Outputs() override {
    OPLINE_TRY(Run(runner::RunMode::kUnprofiled));
    std::vector<runner::Input> outputs;
    for (std::size_t i = 0; i < count_outputs_(method_); ++i) {
      const EValue& value = *get_output_(method_, i);
      if (value.tag != EValue::kTensor) continue;
      const TensorHead& tensor = *value.tensor;
      runner::Input& output = outputs.emplace_back();
      if (!IsInCOrder(tensor)) {
        output.name = "output" + std::to_string(i);
        continue;
      }
      output.shape.assign(tensor.sizes, tensor.sizes + tensor.rank);
      output.data.assign(static_cast<const char*>(tensor.data), count_bytes_(&tensor));
    }
    return outputs;
  }

 private:
  struct Given {
    std::string data;
    std::vector<std::int32_t> sizes;
    std::vector<std::int32_t> strides{};
    Room<32> tensor{};
  };

  // Kernels and backends register themselves as they are loaded. A build may lack any of them.
  void OpenPlugins(const fs::path& folder) {
    for (const char* name : {"kernels_optimized", "kernels_quantized", "backend_xnnpack"})
      dlopen((folder / ("libexecutorch_" + std::string(name) + ".so")).c_str(), RTLD_NOW);
    auto pool = runner::SharedLibrary::Open(folder / "libexecutorch_threadpool.so");
    if (!pool) return;
    pool->Need("_ZN10executorch9extension10threadpool14get_threadpoolEv", get_pool_);
    pool->Need("_ZN10executorch9extension10threadpool10ThreadPool24_unsafe_reset_threadpoolEj",
               resize_pool_);
    pool->Need("_ZNK10executorch9extension10threadpool10ThreadPool16get_thread_countEv",
               count_threads_);
    if (!pool->missing().empty()) get_pool_ = nullptr;
  }

  // Returns how many there are, or 0 if that is unknown.
  int SetThreads(int threads) const {
    void* pool = get_pool_ != nullptr ? get_pool_() : nullptr;
    if (pool == nullptr) return 0;
    if (threads > 0) resize_pool_(pool, threads);
    return static_cast<int>(count_threads_(pool));
  }

  Status LoadMethod(const runner::LoadRequest& request) {
    OPLINE_LET(file, MapFile(request.model_path));
    OPLINE_LET(graph, pte::ReadGraph(file.bytes()));
    if (request.subgraph >= graph.subgraphs.size()) return runner::Unexpected();
    const std::string& name = graph.subgraphs[SubgraphId{request.subgraph}].name;
    constexpr int kReadWholeFile = 0;
    Room<3> none{};  // Empty unique_ptrs, for a tracer and two allocators.
    make_module_(&module_, &request.model_path, kReadWholeFile, none.data(), &none[1], &none[2],
                 false);
    MethodResult result{};
    load_method_(&result, &module_, &name);
    if (!result.has_value)
      return Refused("load the method '" + name + "'",
                     static_cast<ErrorCode>(reinterpret_cast<std::uintptr_t>(result.method)));
    method_ = result.method;
    return {};
  }

  // An input that is no tensor was fixed at export, and keeps that value.
  Status MakeInputs(const std::vector<runner::Input>& inputs) {
    for (std::size_t i = 0; i < count_inputs_(method_); ++i) {
      EValue& value = values_.emplace_back(*get_input_(method_, i));
      if (value.tag != EValue::kTensor) continue;
      if (given_.size() == inputs.size()) return runner::Unexpected();
      OPLINE_LET(tensor, MakeTensor(inputs[given_.size()], *value.tensor));
      value.tensor = tensor;
    }
    return {};
  }

  Result<const TensorHead*> MakeTensor(const runner::Input& input, const TensorHead& declared) {
    constexpr int kMostTypes = 32;
    if (!std::ranges::equal(input.shape, std::span(declared.sizes, declared.rank),
                            std::less_equal())) {
      return Error{"'" + input.name + "' was exported for at most " +
                       ShapeText(Shape(declared.sizes, declared.sizes + declared.rank)),
                   "give it a --shape within that"};
    }
    if (!IsInCOrder(declared) && !input.is_synthetic) {
      return Error{"'" + input.name + "' was exported in another memory format than NumPy's",
                   "leave out its --input"};
    }
    Given& given = given_.emplace_back(Given{input.data, {input.shape.begin(), input.shape.end()}});
    given.strides.resize(given.sizes.size());
    std::int32_t stride = 1;
    for (std::int64_t i = declared.rank; i-- > 0; stride *= given.sizes[declared.dim_order[i]])
      given.strides[declared.dim_order[i]] = stride;
    std::int8_t type = 0;
    while (type < kMostTypes && pte::ScalarTypeName(type) != input.data_type) ++type;
    if (type == kMostTypes) return runner::Unexpected();
    make_tensor_(&given.tensor, type, declared.rank, given.sizes.data(), given.data.data(),
                 declared.dim_order, given.strides.data(), 0, 0, 0);
    return reinterpret_cast<const TensorHead*>(&given.tensor);
  }

  using Count = std::size_t(const void* object);

  GetValue* get_input_ = nullptr;
  GetValue* get_output_ = nullptr;
  Count* count_inputs_ = nullptr;
  Count* count_outputs_ = nullptr;
  Count* count_bytes_ = nullptr;
  Count* count_threads_ = nullptr;
  ErrorCode (*execute_)(void* method) = nullptr;
  ErrorCode (*set_input_)(void* method, const EValue* value, std::size_t index) = nullptr;
  void (*make_tensor_)(void* tensor, std::int8_t type, std::int64_t rank, std::int32_t* sizes,
                       void* data, const std::uint8_t* dim_order, std::int32_t* strides,
                       int dynamism, int device_type, int device) = nullptr;
  void (*make_module_)(void* module, const std::string* path, int mode, void* tracer,
                       void* allocator, void* temporary_allocator, bool shares_arenas) = nullptr;
  void (*load_method_)(MethodResult* result, void* module, const std::string* name) = nullptr;
  void* (*get_pool_)() = nullptr;
  bool (*resize_pool_)(void* pool, std::uint32_t threads) = nullptr;

  Room<512> module_{};
  void* method_ = nullptr;
  std::deque<Given> given_;
  std::vector<EValue> values_;
};

}  // namespace
}  // namespace opline::executorch

int main() {
  opline::executorch::Runner runtime;
  opline::runner::Serve(runtime);
}
