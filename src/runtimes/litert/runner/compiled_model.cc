#include "runtimes/litert/runner/compiled_model.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "kit/hook/stray_steps.h"
#include "models/tflite/edits.h"
#include "runtimes/litert/hook/run.h"

namespace opline::litert {
namespace {

// For an output whose size is known only in a run. Pages cost nothing until they are written.
constexpr std::size_t kRoomyBytes = std::size_t{1} << 30;
// XNNPACK may read past the end of a tensor.
constexpr std::size_t kPaddingBytes = 128;

// Their number, where each begins and the last one ends, and then their bytes.
std::string PackTexts(const std::vector<std::string>& texts) {
  std::vector<std::uint32_t> header = {static_cast<std::uint32_t>(texts.size())};
  header.push_back((texts.size() + 2) * sizeof(header[0]));
  for (const std::string& text : texts) header.push_back(header.back() + text.size());
  return std::string(reinterpret_cast<const char*>(header.data()), header[1]) + Join(texts, "");
}

// LiteRT says much on standard error, and only there why it fails.
class CapturedLog {
 public:
  CapturedLog() { dup2(log_.get(), STDERR_FILENO); }
  CapturedLog(const CapturedLog&) = delete;
  ~CapturedLog() { dup2(original_.get(), STDERR_FILENO); }

  Error Explain(const std::string& doing, const Error& error, std::string hint) const {
    std::string text(1 << 16, '\0');
    text.resize(std::max<ssize_t>(pread(log_.get(), text.data(), text.size(), 0), 0));
    std::string cause = error.what;
    for (std::string_view line : Split(text, "\n")) {
      if (!RemovePrefix(line, "ERROR: ")) continue;
      cause = line;
      break;
    }
    if (Contains(text, "unresolved custom op") || Contains(text, "Select TensorFlow op")) {
      hint =
          "opline cannot add operators to LiteRT; give 'opline report' the log of a "
          "benchmark_model that has them, run with --enable_op_profiling=true";
    }
    if (Contains(cause, "Stub operation")) {
      hint =
          "LiteRT has no kernel for one of its custom operators; XNNPACK knows a few, so leave "
          "out --backend";
    }
    if (!error.hint.empty() && cause == error.what) hint = error.hint;
    return {"LiteRT could not " + doing + ": " + cause, hint, Fault::kRuntime};
  }

 private:
  UniqueFd original_{dup(STDERR_FILENO)};
  UniqueFd log_{memfd_create("log", MFD_CLOEXEC)};
};

}  // namespace

// A compiled model wants a buffer for each output, and an operator that sizes its result as it runs
// takes none. So the model is compiled again without those outputs. Their operators run all the
// same, as only XNNPACK drops what nothing reads. Some are known only after a run.
Result<std::unique_ptr<CompiledModel>> CompiledModel::Create(const Api& api,
                                                             const runner::LoadRequest& request,
                                                             const Source& source) {
  const hook::KnownCall call;
  for (Positions unbound;;) {
    const CapturedLog log;
    auto model = std::make_unique<CompiledModel>(api, source, request.subgraph);
    hook::LoadTimer& load = model->session_.load;
    Status ready = model->Open(request, unbound);
    load.Charge(OPLINE_LOAD_READING);
    if (ready) ready = model->Compile(request);
    load.Charge(OPLINE_LOAD_COMPILING);
    if (!ready)
      return log.Explain("load the model", ready.error(),
                         "check that it loads in this version without opline");
    ready = model->AddInputs(request.inputs);
    if (ready) ready = model->Allocate();
    if (ready && model->FindUnbound(unbound)) continue;
    if (ready) ready = model->AddOutputs();
    load.Charge(OPLINE_LOAD_OTHER, "allocating tensors");
    const Nanos begin = MonotonicNow();
    if (ready) {
      ready = model->Run();
      if (model->FindUnbound(unbound)) continue;
    }
    model->first_run_ = {begin, MonotonicNow()};
    if (ready) return model;
    return log.Explain(
        "run the model", {ready.error().what, ""},
        "if the inputs do not suit it, change them with --shape or --input NAME=FILE.npy");
  }
}

CompiledModel::~CompiledModel() {
  std::erase(inputs_, nullptr);
  for (const auto* buffers : {&inputs_, &outputs_})
    std::for_each(buffers->begin(), buffers->end(), api_.DestroyTensorBuffer);
  if (compiled_ != nullptr) api_.DestroyCompiledModel(compiled_);
}

Status CompiledModel::Open(const runner::LoadRequest& request, const Positions& unbound) {
  OPLINE_TRY(Checked(api_.CreateEnvironment(0, nullptr, &environment_)));
  OPLINE_LET(file, MapFile(request.model_path));
  file_ = std::move(file);
  const std::span bytes(static_cast<char*>(file_.data()), file_.bytes().size());
  if (mprotect(bytes.data(), bytes.size(), PROT_READ | PROT_WRITE) != 0)
    return Error{"cannot map it: " + ErrnoText(errno), "free some memory"};
  const auto results = tflite::RemoveOutputs(bytes, request.subgraph, unbound);
  if (!results) return Error{"it is damaged", "copy or convert it again"};
  results_ = *results;
  // LiteRT's own description of a model has no room for state, and it refuses a file with any. But
  // it is the interpreter that runs the model, and that reads the bytes only when it is compiled.
  const tflite::HiddenState hidden(bytes);
  // Only by a path does it find weights in other files.
  OPLINE_TRY(
      Checked(hidden.empty() && unbound.empty()
                  ? api_.CreateModelFromFile(environment_, request.model_path.c_str(), &model_)
                  : api_.CreateModelFromBuffer(environment_, bytes.data(), bytes.size(), &model_)));
  return FindSignature(request.subgraph);
}

// XNNPACK shows the interpreter to the hook only if it takes an operator.
Status CompiledModel::AddOnlooker() {
  static constinit const Api* api = nullptr;  // The accelerator's functions get no data of ours.
  api = &api_;
  const auto name = [](Handle, const char** text) { return *text = "opline", 0; };
  const auto hardware = [](Handle, int* kinds) { return *kinds = kCpuAccelerator, 0; };
  const auto create = [](Handle, Handle, Handle, Handle, Handle* wrapper) {
    const auto keep = [](void*) {};
    return api->WrapDelegate(Interpreter::Onlooker(), keep, wrapper);
  };
  Handle accelerator = nullptr;
  OPLINE_TRY(Checked(api_.CreateAccelerator(&accelerator)));
  OPLINE_TRY(Checked(api_.SetAcceleratorGetName(accelerator, name)));
  OPLINE_TRY(Checked(api_.SetAcceleratorGetHardwareSupport(accelerator, hardware)));
  OPLINE_TRY(Checked(api_.SetDelegateFunction(accelerator, create)));
  return Checked(api_.RegisterAccelerator(environment_, accelerator, nullptr, [](void*) {}));
}

Status CompiledModel::Compile(const runner::LoadRequest& request) {
  OPLINE_TRY(AddOnlooker());
  Handle options = nullptr;
  OPLINE_TRY(Checked(api_.CreateOptions(&options)));
  OPLINE_TRY(Checked(api_.SetOptionsHardwareAccelerators(options, kCpuAccelerator)));
  const std::string cpu = "num_threads = " + std::to_string(std::max(request.threads, 1)) +
                          (request.backend == "CPU" ? "\nkernel_mode = \"builtin\"\n" : "\n");
  // Given any options of the runtime's, LiteRT inlines composites.
  const std::string runtime = "enable_profiling = false\n";
  // The processor's options have had two names.
  for (const auto& [id, text] :
       {std::pair{"cpu_options", cpu}, {"xnnpack", cpu}, {"runtime_options_string", runtime}}) {
    Handle opaque = nullptr;
    OPLINE_TRY(Checked(api_.CreateOpaqueOptions(id, strdup(text.c_str()), std::free, &opaque)));
    OPLINE_TRY(Checked(api_.AddOpaqueOptions(options, opaque)));
  }
  const Interpreter::Loading loading(session_.interpreter());
  OPLINE_TRY(Checked(api_.CreateCompiledModel(environment_, model_, options, &compiled_)));
  if (session_.interpreter().is_known()) return {};
  return Error{"its interpreter is not laid out as opline expects",
               "pip install 'ai-edge-litert==2.4.*'", Fault::kRuntime};
}

Status CompiledModel::FindSignature(std::uint32_t subgraph) {
  std::size_t count = 0;
  OPLINE_TRY(Checked(api_.GetNumModelSignatures(model_, &count)));
  OPLINE_TRY(Checked(api_.GetModelSubgraph(model_, subgraph, &subgraph_)));
  for (; position_ < count; ++position_) {
    Handle its = nullptr;
    OPLINE_TRY(Checked(api_.GetModelSignature(model_, position_, &signature_)));
    OPLINE_TRY(Checked(api_.GetSignatureSubgraph(signature_, &its)));
    if (its == subgraph_) return {};
  }
  return Error{"no signature runs its subgraph " + std::to_string(subgraph)};
}

Result<Handle> CompiledModel::BufferInOwnMemory(const RankedType& type, std::size_t size,
                                                std::string_view content) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) return Error{"there is no room for a tensor: " + ErrnoText(errno)};
  memory_.emplace_back(data, size);
  std::ranges::copy(content, static_cast<char*>(data));
  Handle buffer = nullptr;
  OPLINE_TRY(Checked(api_.CreateTensorBufferFromHostMemory(&type, data, size, nullptr, &buffer)));
  return buffer;
}

// Null for an empty input, which LiteRT has no buffer for.
Result<Handle> CompiledModel::BufferOf(const runner::Input& input, const RankedType& type) {
  if (ElementCount(input.shape) == 0) return Handle{};
  if (input.data_type == "string") {
    const std::string packed = PackTexts(input.texts);
    return BufferInOwnMemory(type, packed.size(), packed);
  }
  Handle requirements = nullptr, buffer = nullptr;
  std::size_t size = 0;
  void* data = nullptr;
  OPLINE_TRY(Checked(api_.GetCompiledModelInputBufferRequirements(compiled_, position_,
                                                                  inputs_.size(), &requirements)));
  OPLINE_TRY(Checked(
      api_.CreateManagedTensorBufferFromRequirements(environment_, &type, requirements, &buffer)));
  OPLINE_TRY(Checked(api_.GetTensorBufferSize(buffer, &size)));
  if (size < input.data.size()) return Error{"opline cannot feed the input '" + input.name + "'"};
  OPLINE_TRY(Checked(api_.LockTensorBuffer(buffer, &data, kLockToWrite)));
  std::memcpy(data, input.data.data(), input.data.size());
  OPLINE_TRY(Checked(api_.UnlockTensorBuffer(buffer)));
  return buffer;
}

// They are given in the order of the subgraph, and a signature has an order of its own.
Status CompiledModel::AddInputs(const std::vector<runner::Input>& given) {
  std::vector<Handle> tensors(given.size());
  for (std::size_t i = 0; i < given.size(); ++i)
    OPLINE_TRY(Checked(api_.GetSubgraphInput(subgraph_, i, &tensors[i])));
  std::size_t count = 0;
  OPLINE_TRY(Checked(api_.inputs.Count(signature_, &count)));
  std::vector<std::pair<const runner::Input*, RankedType>> wanted(count);
  for (std::size_t i = 0; i < count; ++i) {
    auto& [input, type] = wanted[i];
    Handle tensor = nullptr;
    OPLINE_TRY(Checked(api_.inputs.Tensor(signature_, i, &tensor)));
    OPLINE_TRY(Checked(api_.GetRankedTensorType(tensor, &type)));
    const auto found = std::find(tensors.begin(), tensors.end(), tensor);
    if (found == tensors.end()) return Error{"its signature has an input that its graph lacks"};
    input = &given[found - tensors.begin()];
    const std::span extents = std::span(type.layout.extents).first(type.layout.rank);
    if (std::equal(extents.begin(), extents.end(), input->shape.begin(), input->shape.end()))
      continue;
    if (extents.size() != input->shape.size()) return Error{"an input's rank cannot be changed"};
    std::copy(input->shape.begin(), input->shape.end(), extents.begin());
    OPLINE_TRY(Checked(api_.CompiledModelResizeInputTensorNonStrict(
        compiled_, position_, i, extents.data(), extents.size())));
  }
  for (const auto& [input, type] : wanted) {
    OPLINE_LET(buffer, BufferOf(*input, type));
    inputs_.push_back(buffer);
  }
  return {};
}

Status CompiledModel::Allocate() {
  std::size_t count = 0;
  OPLINE_TRY(Checked(api_.outputs.Count(signature_, &count)));
  if (count == 0) return {};  // Which it refuses. A run allocates too.
  std::vector<Layout> layouts(count);
  return Checked(
      api_.GetCompiledModelOutputTensorLayouts(compiled_, position_, count, layouts.data(), true));
}

bool CompiledModel::FindUnbound(Positions& unbound) const {
  const std::size_t before = unbound.size();
  for (const std::int32_t position : results_) {
    if (tensors()[position].has_own_memory()) unbound.insert(position);
  }
  return unbound.size() > before;
}

Status CompiledModel::AddOutputs() {
  // What comes after a dynamic tensor is not sized until that one is.
  const bool may_grow = std::ranges::any_of(
      tensors(), [](const LiveTensor& one) { return one.allocation == LiveTensor::kDynamic; });
  std::size_t count = 0;
  OPLINE_TRY(Checked(api_.outputs.Count(signature_, &count)));
  for (std::size_t i = 0; i < count; ++i) {
    Handle tensor = nullptr;
    RankedType type{};
    std::uint32_t position = 0;
    OPLINE_TRY(Checked(api_.outputs.Tensor(signature_, i, &tensor)));
    OPLINE_TRY(Checked(api_.GetRankedTensorType(tensor, &type)));
    OPLINE_TRY(Checked(api_.GetTensorIndex(tensor, &position)));
    type.layout = {.rank = 1, .extents = {1}};  // An output's buffer need not have its shape.
    const std::size_t size = std::max(tensors()[position].bytes, may_grow ? kRoomyBytes : 0);
    OPLINE_LET(buffer, BufferInOwnMemory(type, size + kPaddingBytes, {}));
    outputs_.push_back(buffer);
    bound_[static_cast<std::int32_t>(position)] = memory_.back().bytes().data();
  }
  return {};
}

Status CompiledModel::Run() {
  const Code code = api_.RunCompiledModel(compiled_, position_, inputs_.size(), inputs_.data(),
                                          outputs_.size(), outputs_.data());
  if (code == 0) return {};
  return Error{"a run failed with status " + std::to_string(code),
               "check that it runs in this version of LiteRT without opline", Fault::kRuntime};
}

Status CompiledModel::RunHooked() {
  litert::Run run(session_, position_);
  Status status = Run();
  if (status) run.Succeed();
  return status;
}

std::vector<runner::Input> CompiledModel::ReadOutputs() const {
  std::vector<runner::Input> outputs;
  for (const std::int32_t position : results_) {
    const LiveTensor& tensor = tensors()[position];
    outputs.push_back({.shape = ShapeOf(tensor).value_or(Shape())});
    const char* data = bound_.contains(position) ? bound_.at(position) : tensor.data;
    if (data != nullptr) outputs.back().data.assign(data, tensor.bytes);
  }
  return outputs;
}

}  // namespace opline::litert
