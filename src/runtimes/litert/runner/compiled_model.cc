#include "runtimes/litert/runner/compiled_model.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"

namespace opline::litert {
namespace {

Status Checked(Code code) {
  if (code == 0) return {};
  return Error{"status " + std::to_string(code), "", Fault::kRuntime};
}

// LiteRT says much on standard error, and only there why it fails.
class CapturedLog {
 public:
  CapturedLog() { dup2(log_.get(), STDERR_FILENO); }
  CapturedLog(const CapturedLog&) = delete;
  ~CapturedLog() { dup2(original_.get(), STDERR_FILENO); }

  Error Explain(const std::string& doing, const Error& error, const std::string& hint) const {
    std::string text(1 << 16, '\0');
    text.resize(std::max<ssize_t>(pread(log_.get(), text.data(), text.size(), 0), 0));
    std::string cause = error.what;
    for (std::string_view line : Split(text, "\n")) {
      if (!RemovePrefix(line, "ERROR: ")) continue;
      cause = line;
      break;
    }
    return {"LiteRT could not " + doing + ": " + cause, hint, Fault::kRuntime};
  }

 private:
  UniqueFd original_{dup(STDERR_FILENO)};
  UniqueFd log_{memfd_create("log", MFD_CLOEXEC)};
};

}  // namespace

Result<std::unique_ptr<CompiledModel>> CompiledModel::Create(const Api& api,
                                                             const runner::LoadRequest& request,
                                                             bool profiles) {
  const CapturedLog log;
  auto model = std::make_unique<CompiledModel>(api);
  if (const Status compiled = model->Compile(request, profiles); !compiled)
    return log.Explain("load the model", compiled.error(),
                       "check that it loads in this version without opline");
  Status ready = model->AddInputs(request.inputs);
  if (ready) ready = model->AddOutputs();
  if (ready) ready = model->Run();
  if (ready) return model;
  return log.Explain(
      "run the model", ready.error(),
      "if the inputs do not suit it, change them with --shape or --input NAME=FILE.npy");
}

CompiledModel::~CompiledModel() {
  for (const auto* buffers : {&inputs_, &outputs_})
    std::for_each(buffers->begin(), buffers->end(), api_.DestroyTensorBuffer);
  if (compiled_ != nullptr) api_.DestroyCompiledModel(compiled_);
}

Status CompiledModel::Compile(const runner::LoadRequest& request, bool profiles) {
  OPLINE_TRY(Checked(api_.CreateEnvironment(0, nullptr, &environment_)));
  OPLINE_TRY(Checked(api_.CreateModelFromFile(environment_, request.model_path.c_str(), &model_)));
  OPLINE_TRY(Checked(api_.GetNumModelSignatures(model_, &signatures_)));
  OPLINE_TRY(FindSignature());
  Handle options = nullptr;
  OPLINE_TRY(Checked(api_.CreateOptions(&options)));
  OPLINE_TRY(Checked(api_.SetOptionsHardwareAccelerators(options, kCpuAccelerator)));
  const std::string cpu = "num_threads = " + std::to_string(std::max(request.threads, 1)) +
                          (request.backend == "CPU" ? "\nkernel_mode = \"builtin\"\n" : "\n");
  const std::string runtime = profiles ? "enable_profiling = true\n" : "enable_profiling = false\n";
  // The processor's options have had two names.
  for (const auto& [id, text] :
       {std::pair{"cpu_options", cpu}, {"xnnpack", cpu}, {"runtime_options_string", runtime}}) {
    Handle opaque = nullptr;
    OPLINE_TRY(Checked(api_.CreateOpaqueOptions(id, strdup(text.c_str()), std::free, &opaque)));
    OPLINE_TRY(Checked(api_.AddOpaqueOptions(options, opaque)));
  }
  OPLINE_TRY(Checked(api_.CreateCompiledModel(environment_, model_, options, &compiled_)));
  return profiles ? Checked(api_.CompiledModelGetProfiler(compiled_, &profiler_)) : Status();
}

Status CompiledModel::FindSignature() {
  OPLINE_TRY(Checked(api_.GetModelSubgraph(model_, 0, &subgraph_)));
  for (; position_ < signatures_; ++position_) {
    Handle its = nullptr;
    OPLINE_TRY(Checked(api_.GetModelSignature(model_, position_, &signature_)));
    OPLINE_TRY(Checked(api_.GetSignatureSubgraph(signature_, &its)));
    if (its == subgraph_) return {};
  }
  return Error{"no signature runs its first subgraph"};
}

Status CompiledModel::AddBuffer(const Api::Side& side, const RankedType& type,
                                std::vector<Handle>& buffers) {
  Handle requirements = nullptr, buffer = nullptr;
  OPLINE_TRY(Checked(side.Requirements(compiled_, position_, buffers.size(), &requirements)));
  OPLINE_TRY(Checked(
      api_.CreateManagedTensorBufferFromRequirements(environment_, &type, requirements, &buffer)));
  buffers.push_back(buffer);
  return {};
}

// They are given in the order of the first subgraph, and a signature has an order of its own.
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
    OPLINE_TRY(AddBuffer(api_.inputs, type, inputs_));
    std::size_t size = 0;
    void* data = nullptr;
    OPLINE_TRY(Checked(api_.GetTensorBufferSize(inputs_.back(), &size)));
    if (input->data_type == "string" || size < input->data.size())
      return Error{"opline cannot feed the input '" + input->name + "'"};
    OPLINE_TRY(Checked(api_.LockTensorBuffer(inputs_.back(), &data, kLockToWrite)));
    std::memcpy(data, input->data.data(), input->data.size());
    OPLINE_TRY(Checked(api_.UnlockTensorBuffer(inputs_.back())));
  }
  return {};
}

Status CompiledModel::AddOutputs() {
  std::size_t count = 0;
  OPLINE_TRY(Checked(api_.outputs.Count(signature_, &count)));
  std::vector<Layout> layouts(count);
  OPLINE_TRY(Checked(
      api_.GetCompiledModelOutputTensorLayouts(compiled_, position_, count, layouts.data(), true)));
  for (std::size_t i = 0; i < count; ++i) {
    Handle tensor = nullptr;
    RankedType type{};
    OPLINE_TRY(Checked(api_.outputs.Tensor(signature_, i, &tensor)));
    OPLINE_TRY(Checked(api_.GetRankedTensorType(tensor, &type)));
    OPLINE_TRY(AddBuffer(api_.outputs, {type.element_type, layouts[i]}, outputs_));
    const std::span extents = std::span(layouts[i].extents).first(layouts[i].rank);
    results_[tensor] = {outputs_.back(), Shape(extents.begin(), extents.end())};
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

Result<std::vector<runner::Input>> CompiledModel::ReadOutputs() {
  std::size_t count = 0;
  OPLINE_TRY(Checked(api_.GetNumSubgraphOutputs(subgraph_, &count)));
  std::vector<runner::Input> outputs(count);
  for (std::size_t i = 0; i < count; ++i) {
    Handle tensor = nullptr;
    OPLINE_TRY(Checked(api_.GetSubgraphOutput(subgraph_, i, &tensor)));
    if (!results_.contains(tensor)) continue;
    const auto& [buffer, shape] = results_[tensor];
    std::size_t size = 0;
    void* data = nullptr;
    OPLINE_TRY(Checked(api_.GetTensorBufferSize(buffer, &size)));
    OPLINE_TRY(Checked(api_.LockTensorBuffer(buffer, &data, kLockToRead)));
    outputs[i] = {.shape = shape, .data = {static_cast<const char*>(data), size}};
    OPLINE_TRY(Checked(api_.UnlockTensorBuffer(buffer)));
  }
  return outputs;
}

std::span<const Event> CompiledModel::TakeEvents() {
  int count = 0;
  api_.StopProfiler(profiler_);
  api_.GetNumProfilerEvents(profiler_, &count);
  // With room to spare, so that events that have grown are found out without harm.
  events_.resize(2 * static_cast<std::size_t>(count));
  if (api_.GetProfilerEvents(profiler_, count, events_.data()) != 0) return {};
  return std::span(events_).first(count);
}

}  // namespace opline::litert
