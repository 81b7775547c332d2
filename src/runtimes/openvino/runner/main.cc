// Runs a model on the user's OpenVINO. Its hook is loaded as into any program, since ITT wants a
// collector that is a library.
#include <algorithm>

#include "base/strings.h"
#include "kit/hook/redirect.h"
#include "kit/runner/hooked_run.h"
#include "runtimes/openvino/abi/names.h"
#include "runtimes/openvino/runner/api.h"

namespace opline::openvino {
namespace {

using runner::Reply;
using Handle = CApi::Handle;

Status Explain(const Status& status, const std::string& doing, const std::string& hint) {
  if (status) return {};
  return Error{"OpenVINO could not " + doing + ": " + status.error().what, hint, Fault::kRuntime};
}

// It lives as long as the process, so nothing of OpenVINO's is freed.
class Runner : public runner::Runtime {
 public:
  Result<Reply> Open(const std::string& library) override {
    OPLINE_LET(api, CApi::Open(library));
    api_ = api;
    for (const hook::Library& loaded : hook::LoadedLibraries()) {
      if (void* found = loaded.Find(kDriveSymbol)) drive_ = reinterpret_cast<Drive*>(found);
    }
    return Reply{.runtime_version = api_.version, .backends = {"CPU", "CPU-F32"}};
  }

  Result<Reply> Load(const runner::LoadRequest& request) override {
    OPLINE_TRY(runner::RequireHook(request));
    OPLINE_TRY(
        Explain(Compile(request), "load the model",
                "check that it loads in this version (" + api_.version + ") without opline"));
    std::size_t taken = 0;
    OPLINE_TRY(api_.Check(api_.count_inputs(compiled_, &taken)));
    for (std::size_t i = 0; i < request.inputs.size(); ++i) {
      // Some versions drop the inputs that nothing reads.
      if (Handle tensor = nullptr;
          taken < request.inputs.size() &&
          api_.input_named(request_, request.inputs[i].name.c_str(), &tensor) != 0)
        continue;
      OPLINE_TRY(Explain(Feed(request.inputs[i], i),
                         "take the input '" + request.inputs[i].name + "'",
                         "profile a program that runs the model with 'opline record'"));
    }
    const int threads = ParseNumber<int>(Property("INFERENCE_NUM_THREADS")).value_or(0);
    OPLINE_TRY(Time(runner::RunMode::kWarmup, OPLINE_RUN_SETUP));
    if (const opline_id model = drive_ != nullptr ? drive_(0, true) : 0) {
      opline_set_property(model, "inputs", runner::InputsText(request.inputs).c_str());
      opline_set_property(model, "backend", request.backend.c_str());
      if (const std::string precision = Property("INFERENCE_PRECISION_HINT"); precision != "f32") {
        opline_set_property(model, "precision", precision.c_str());
        opline_warn(
            model,
            ("OpenVINO computes floats in " + precision +
             " on this processor, which changes the outputs; its backend cpu-f32 keeps float32")
                .c_str());
      }
      if (threads > 0) opline_set_property(model, "threads", std::to_string(threads).c_str());
    }
    return Reply{.threads = threads};
  }

  Result<Nanos> Run(runner::RunMode mode) override {
    return Time(mode, mode == runner::RunMode::kWarmup ? OPLINE_RUN_WARMUP : 0);
  }

  Result<std::vector<runner::Input>> Outputs() override {
    OPLINE_TRY(Run(runner::RunMode::kUnprofiled));
    std::size_t count = 0;
    OPLINE_TRY(api_.Check(api_.count_outputs(compiled_, &count)));
    std::vector<runner::Input> outputs;
    for (std::size_t i = 0; i < count; ++i) {
      Handle tensor = nullptr;
      CApi::Extents shape{};
      OPLINE_TRY(api_.Check(api_.output_at(request_, i, &tensor)));
      OPLINE_TRY(api_.Check(api_.shape(tensor, &shape)));
      OPLINE_LET(bytes, BytesOf(tensor));
      outputs.push_back({.shape = {shape.values, shape.values + shape.rank},
                         .data = {bytes.begin(), bytes.end()}});
    }
    return outputs;
  }

 private:
  Status Compile(const runner::LoadRequest& request) {
    Handle core = nullptr;
    OPLINE_TRY(api_.Check(api_.create_core(&core)));
    for (const std::string& library : request.operator_libraries) {
      if (api_.add_extension == nullptr) return Error{"this version takes no extensions from C"};
      OPLINE_TRY(api_.Check(api_.add_extension(core, library.c_str())));
    }
    // It reads only as many of the words as it is told to.
    const std::string threads = std::to_string(request.threads);
    OPLINE_TRY(api_.Check(api_.compile_file(
        core, request.model_path.c_str(), "CPU", request.backend == "CPU" ? 2 : 4, &compiled_,
        "INFERENCE_NUM_THREADS", threads.c_str(), "INFERENCE_PRECISION_HINT", "f32")));
    return api_.Check(api_.create_request(compiled_, &request_));
  }

  std::string Property(const char* key) const {
    char* value = nullptr;
    return api_.property(compiled_, key, &value) == 0 ? value : "";
  }

  Result<std::span<char>> BytesOf(Handle tensor) const {
    std::size_t size = 0;
    void* data = nullptr;
    OPLINE_TRY(api_.Check(api_.count_bytes(tensor, &size)));
    if (size > 0) OPLINE_TRY(api_.Check(api_.data(tensor, &data)));
    return std::span(static_cast<char*>(data), size);
  }

  Status Feed(const runner::Input& input, std::size_t position) {
    if (input.data_type == "string" || !input.sequence.empty())
      return Error{"opline feeds it only tensors of numbers"};
    Handle tensor = nullptr;
    if (api_.input_named(request_, input.name.c_str(), &tensor) != 0)
      OPLINE_TRY(api_.Check(api_.input_at(request_, position, &tensor)));
    if (!input.shape.empty())
      OPLINE_TRY(api_.Check(api_.set_shape(tensor, {std::ssize(input.shape), input.shape.data()})));
    OPLINE_LET(bytes, BytesOf(tensor));
    if (bytes.size() != input.data.size()) return Error{"it wants another type than the file has"};
    std::ranges::copy(input.data, bytes.begin());
    return {};
  }

  Result<Nanos> Time(runner::RunMode mode, std::uint32_t flags) {
    if (drive_ != nullptr) drive_(flags, mode != runner::RunMode::kUnprofiled);
    return runner::TimeHookedRun(mode, flags, [&] {
      const int status = api_.infer(request_);
      if (status == 0) return Status();
      return Explain(api_.Check(status), "run the model",
                     "if the inputs do not suit it, change them with --shape, --dim or --input");
    });
  }

  CApi api_{};
  Drive* drive_ = nullptr;
  Handle compiled_ = nullptr;
  Handle request_ = nullptr;
};

}  // namespace
}  // namespace opline::openvino

int main() {
  opline::openvino::Runner runtime;
  opline::runner::Serve(runtime);
}
