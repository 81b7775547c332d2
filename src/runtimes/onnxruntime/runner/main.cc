// Loads a model into the user's ONNX Runtime and runs it as the collector asks.
#include <cstdlib>
#include <memory>

#include "kit/runner/serve.h"
#include "runtimes/onnxruntime/runner/profiled_model.h"
#include "runtimes/onnxruntime/runner/self_check.h"

namespace opline::onnxruntime {
namespace {

using runner::Reply;

class Runner : public runner::Runtime {
 public:
  Result<Reply> Open(const std::string& library) override {
    OPLINE_LET(api, Api::Load(library));
    OPLINE_TRY(api.Check(api.DisableTelemetryEvents(api.environment)));
    OPLINE_LET(backends, api.Backends());
    runtime_.emplace(api);
    return Reply{.runtime_version = api.version, .backends = backends};
  }

  Status Check(const std::string& scratch) override {
    OPLINE_LET(hook, FindAndCheckHook(*runtime_, scratch));
    hook_ = hook;
    return {};
  }

  Result<Reply> Load(const runner::LoadRequest& request) override {
    model_.reset();
    OPLINE_LET(model,
               ProfiledModel::Load(*runtime_, request, request.why_no_hook ? std::nullopt : hook_));
    model_ = std::make_unique<ProfiledModel>(std::move(model));
    OPLINE_TRY(model_->Calibrate());
    return Reply{.profiled_run_limit = model_->profiled_run_limit(),
                 .threads = model_->threads(),
                 .load_ns = model_->load_time().count()};
  }

  Result<Nanos> Run(runner::RunMode mode) override { return model_->Run(mode); }
  Result<std::vector<runner::Input>> Outputs() override { return model_->Outputs(); }
  Status Finish() override { return model_->Finish(); }

 private:
  std::optional<onnxruntime::Runtime> runtime_;
  std::optional<DispatchHook> hook_;
  std::unique_ptr<ProfiledModel> model_;
};

}  // namespace
}  // namespace opline::onnxruntime

int main() {
  // Reporting usage would take time from the runs, and profiling is not use.
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  opline::onnxruntime::Runner runtime;
  opline::runner::Serve(runtime);
}
