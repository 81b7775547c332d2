#include "runtimes/onnxruntime/runner/session.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/strings.h"
#include "kit/hook/input_shapes.h"
#include "models/onnx/bytes/schema.h"
#include "runtimes/onnxruntime/hook/value_type.h"

namespace opline::onnxruntime {
namespace {

template <typename Options>
Status AppendWithDefaults(const Api& api, OrtSessionOptions* session,
                          OrtStatus* (*create)(Options**),
                          OrtStatus* (*append)(OrtSessionOptions*, const Options*),
                          void (*release)(Options*)) {
  Options* options = nullptr;
  OPLINE_TRY(api.Check(create(&options)));
  const Owned<Options> owned(options, release);
  return api.Check(append(session, options));
}

// The older providers each have an entry point of their own.
Status AppendBackend(const Api& api, OrtSessionOptions* options, const std::string& backend) {
  if (backend == "CPU") return {};
  if (backend == "Tensorrt") {
    OPLINE_TRY(AppendWithDefaults(api, options, api.CreateTensorRTProviderOptions,
                                  api.SessionOptionsAppendExecutionProvider_TensorRT_V2,
                                  api.ReleaseTensorRTProviderOptions));
  }
  // What TensorRT declines should stay on the GPU.
  if (backend == "CUDA" || backend == "Tensorrt") {
    return AppendWithDefaults(api, options, api.CreateCUDAProviderOptions,
                              api.SessionOptionsAppendExecutionProvider_CUDA_V2,
                              api.ReleaseCUDAProviderOptions);
  }
  if (backend == "ROCM") {
    return AppendWithDefaults(api, options, api.CreateROCMProviderOptions,
                              api.SessionOptionsAppendExecutionProvider_ROCM,
                              api.ReleaseROCMProviderOptions);
  }
  if (backend == "Dnnl") {
    return AppendWithDefaults(api, options, api.CreateDnnlProviderOptions,
                              api.SessionOptionsAppendExecutionProvider_Dnnl,
                              api.ReleaseDnnlProviderOptions);
  }
  const auto append = [&](const std::string& name) {
    return api.Check(
        api.SessionOptionsAppendExecutionProvider(options, name.c_str(), nullptr, nullptr, 0));
  };
  // Older versions know only the short names.
  if (append(backend == "Xnnpack" ? "XNNPACK" : backend)) return {};
  return append(backend + "ExecutionProvider");
}

// onnxruntime-extensions has its operators in a Python module, "NAME.cpython-311-ARCH.so". That
// loads only where Python's symbols are, though its native operators call none of them.
void LoadPythonFor(std::string_view library) {
  library = library.substr(std::min(library.rfind(".cpython-3"), library.size()));
  if (!RemovePrefix(library, ".cpython-3")) return;
  const std::string minor(library.substr(0, library.find('-')));
  dlopen(("libpython3." + minor + ".so.1.0").c_str(), RTLD_NOW | RTLD_GLOBAL);
}

Status AddOperators(const Api& api, OrtSessionOptions* options, const std::string& library) {
  LoadPythonFor(library);
  const Status added = api.Check(api.RegisterCustomOpsLibrary_V2(options, library.c_str()));
  if (added) return {};
  const std::string& what = added.error().what;
  if (Contains(what, "undefined symbol: Py") || Contains(what, "undefined symbol: _Py")) {
    return Error{what,
                 "for --custom-ops a Python module needs its libpython in LD_LIBRARY_PATH; or "
                 "profile your own program with 'opline record'"};
  }
  return Error{what,
               "give --custom-ops a library that exports RegisterCustomOps, built for this "
               "version or an older one"};
}

std::size_t PositionOf(std::string_view name, const std::vector<const char*>& names) {
  return static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin());
}

Status Configure(const Api& api, OrtSessionOptions* options, const SessionOptions& wanted) {
  const auto set = [&](const char* key, const std::string& value) {
    return api.Check(api.AddSessionConfigEntry(options, key, value.c_str()));
  };
  OPLINE_TRY(api.Check(api.SetIntraOpNumThreads(options, wanted.threads)));
  for (const std::string& library : wanted.operator_libraries)
    OPLINE_TRY(AddOperators(api, options, library));
  // The file's name may not tell.
  if (wanted.is_ort_format) OPLINE_TRY(set("session.load_model_format", "ORT"));
  if (wanted.optimization_level)
    OPLINE_TRY(
        api.Check(api.SetSessionGraphOptimizationLevel(options, *wanted.optimization_level)));
  if (wanted.sleeps) OPLINE_TRY(set("session.intra_op.allow_spinning", "0"));
  if (!wanted.save_to.empty()) {
    // It would warn that the file suits only this processor, which the remedy says too.
    constexpr int kOnlyErrors = 3;
    OPLINE_TRY(api.Check(api.SetSessionLogSeverityLevel(options, kOnlyErrors)));
    OPLINE_TRY(api.Check(api.SetOptimizedModelFilePath(options, wanted.save_to.c_str())));
  }
  if (!wanted.profile_prefix.empty()) {
    OPLINE_TRY(api.Check(api.EnableProfiling(options, wanted.profile_prefix.c_str())));
  }
  if (!wanted.optimized_path.empty()) {
    OPLINE_TRY(api.Check(api.SetOptimizedModelFilePath(options, wanted.optimized_path.c_str())));
    // The weights are of no use to us, and the runtime refuses an absolute path for them.
    std::error_code ignored;
    std::filesystem::create_symlink(
        "/dev/null", std::filesystem::path(wanted.optimized_path).replace_filename("weights"),
        ignored);
    OPLINE_TRY(set("session.optimized_model_external_initializers_file_name", "weights"));
  }
  if (!wanted.model_bytes.empty() && !wanted.model_path.empty()) {
    OPLINE_TRY(set("session.model_external_initializers_file_folder_path",
                   std::filesystem::path(wanted.model_path).parent_path()));
  }
  return AppendBackend(api, options, wanted.backend);
}

}  // namespace

Result<Session> Session::Create(const Api& api, const SessionOptions& options) {
  OrtSessionOptions* settings = nullptr;
  OPLINE_TRY(api.Check(api.CreateSessionOptions(&settings)));
  const Owned<OrtSessionOptions> owned(settings, api.ReleaseSessionOptions);
  OPLINE_TRY(Configure(api, settings, options));
  OrtSession* created = nullptr;
  const std::string_view bytes = options.model_bytes;
  OPLINE_TRY(api.Check(
      bytes.empty()
          ? api.CreateSession(api.environment, options.model_path.c_str(), settings, &created)
          : api.CreateSessionFromArray(api.environment, bytes.data(), bytes.size(), settings,
                                       &created)));
  Session session(api, created);
  std::size_t outputs = 0;
  OPLINE_TRY(api.Check(api.SessionGetOutputCount(created, &outputs)));
  for (std::size_t i = 0; i < outputs; ++i) {
    char* name = nullptr;
    OPLINE_TRY(api.Check(api.SessionGetOutputName(created, i, api.allocator, &name)));
    session.output_names_.push_back(session.Keep(api.Take(name)));
  }
  session.outputs_.resize(outputs);
  session.shared_outputs_.resize(outputs);
  return session;
}

const char* Session::Keep(std::string name) {
  return names_.emplace_back(std::make_unique<std::string>(std::move(name)))->c_str();
}

Result<Owned<OrtValue>> Session::MakeTensor(const runner::Input& input) const {
  OrtValue* value = nullptr;
  OPLINE_TRY(api_->Check(
      api_->CreateTensorAsOrtValue(api_->allocator, input.shape.data(), input.shape.size(),
                                   onnx::DataTypeCode(input.data_type), &value)));
  Owned<OrtValue> owned(value, api_->ReleaseValue);
  if (input.data_type == "string") {
    std::vector<const char*> texts;
    texts.reserve(input.texts.size());
    for (const std::string& text : input.texts) texts.push_back(text.c_str());
    OPLINE_TRY(api_->Check(api_->FillStringTensor(value, texts.data(), texts.size())));
  } else if (!input.data.empty()) {
    void* elements = nullptr;
    OPLINE_TRY(api_->Check(api_->GetTensorMutableData(value, &elements)));
    std::memcpy(elements, input.data.data(), input.data.size());
  }
  return owned;
}

Status Session::AddInputs(const std::vector<runner::Input>& inputs) {
  constexpr int kSequenceType = 2;  // Of ONNXType.
  std::vector<const OrtValue*> tensors;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    OPLINE_LET(made, MakeTensor(inputs[i]));
    OrtValue* tensor = owned_inputs_.emplace_back(std::move(made)).get();
    const std::string& sequence = inputs[i].sequence;
    if (sequence.empty()) {
      inputs_.push_back(tensor);
      input_names_.push_back(Keep(inputs[i].name));
      continue;
    }
    tensors.push_back(tensor);
    if (i + 1 < inputs.size() && inputs[i + 1].sequence == sequence) continue;
    OrtValue* whole = nullptr;
    OPLINE_TRY(
        api_->Check(api_->CreateValue(tensors.data(), tensors.size(), kSequenceType, &whole)));
    inputs_.push_back(owned_inputs_.emplace_back(whole, api_->ReleaseValue).get());
    input_names_.push_back(Keep(sequence));
    tensors.clear();
  }
  first_inputs_ = inputs_;
  return {};
}

void Session::Replace(const std::string& input, Owned<OrtValue> value) {
  inputs_.at(PositionOf(input, input_names_)) = value.get();
  replacements_.insert_or_assign(input, std::move(value));
}

Status Session::ReplaceInput(const runner::Input& input) {
  OPLINE_LET(value, MakeTensor(input));
  Replace(input.name, std::move(value));
  return {};
}

void Session::RestoreInput(const std::string& name) {
  const std::size_t position = PositionOf(name, input_names_);
  inputs_.at(position) = first_inputs_.at(position);
  replacements_.erase(name);
}

void Session::FeedBack(const std::string& output, const std::string& input) {
  Replace(input, {std::exchange(outputs_.at(PositionOf(output, output_names_)), nullptr),
                  api_->ReleaseValue});
}

void Session::ShareBuffer(const std::string& output, const std::string& input) {
  const std::size_t position = PositionOf(output, output_names_);
  outputs_.at(position) = shared_outputs_.at(position) =
      inputs_.at(PositionOf(input, input_names_));
}

std::string Session::ShapesOfInputs() const {
  std::string shapes;
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    hook::AppendShape(shapes, input_names_[i], ValueType::Of(*api_, inputs_[i]).shape());
  return shapes;
}

Status Session::Run() {
  return api_->Check(api_->Run(session_.get(), nullptr, input_names_.data(), inputs_.data(),
                               inputs_.size(), output_names_.data(), outputs_.size(),
                               outputs_.data()));
}

Status Session::ReadOutputs(
    const std::function<void(const char* name, const TensorType&, const void* data)>& visit) const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    int is_tensor = 0, code = 0;
    OrtTensorTypeAndShapeInfo* info = nullptr;
    if (outputs_[i] == nullptr || !api_->Check(api_->IsTensor(outputs_[i], &is_tensor)) ||
        is_tensor == 0 || !api_->Check(api_->GetTensorTypeAndShape(outputs_[i], &info))) {
      visit(output_names_[i], {}, nullptr);
      continue;
    }
    const Owned<OrtTensorTypeAndShapeInfo> owned(info, api_->ReleaseTensorTypeAndShapeInfo);
    std::size_t rank = 0;
    void* data = nullptr;
    OPLINE_TRY(api_->Check(api_->GetTensorElementType(info, &code)));
    OPLINE_TRY(api_->Check(api_->GetDimensionsCount(info, &rank)));
    Shape shape(rank);
    OPLINE_TRY(api_->Check(api_->GetDimensions(info, shape.data(), rank)));
    OPLINE_TRY(api_->Check(api_->GetTensorMutableData(outputs_[i], &data)));
    visit(output_names_[i], {std::string(onnx::DataTypeName(code)), shape}, data);
  }
  return {};
}

void Session::DropOutputs() {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (shared_outputs_[i] == nullptr) api_->ReleaseValue(std::exchange(outputs_[i], nullptr));
  }
}

Result<Trace> Session::EndProfiling() {
  char* name = nullptr;
  OPLINE_TRY(api_->Check(api_->SessionEndProfiling(session_.get(), api_->allocator, &name)));
  const std::string path = api_->Take(name);
  OPLINE_LET(input, ByteStream::Open(path));
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  return ReadTrace(input);
}

}  // namespace opline::onnxruntime
