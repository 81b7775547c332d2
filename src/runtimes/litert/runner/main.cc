// Runs a model on the user's LiteRT, with the hook built in.
#include <opline/opline.h>

#include <algorithm>
#include <filesystem>

#include "kit/runner/hooked_run.h"
#include "runtimes/litert/hook/xnnpack_kernel.h"
#include "runtimes/litert/runner/compiled_model.h"

namespace opline::litert {
namespace {

using runner::Reply;

class Runner : public runner::Runtime {
 public:
  Result<Reply> Open(const std::string& library) override {
    OPLINE_LET(api, Api::Load(library));
    api_ = api;
    if (const auto loaded = hook::Library::At(reinterpret_cast<const void*>(api.RunCompiledModel)))
      HookXnnpack(*loaded);
    version_ = VersionOfWheel(library);
    return Reply{.runtime_version = version_, .backends = {"XNNPACK", "CPU"}};
  }

  Result<Reply> Load(const runner::LoadRequest& request) override {
    const Source source{std::filesystem::path(request.model_path).filename(),
                        hook::ModelGraph::OfFile(request.model_path), version_};
    OPLINE_LET(model, CompiledModel::Create(api_, request, source));
    model_ = std::move(model);
    // The hook learns the steps in its first run.
    if (const Result<Nanos> first = Run(runner::RunMode::kUnprofiled); !first) return first.error();
    const auto [begin, end] = model_->first_run();
    opline_report_run(model_->model(), 0, OPLINE_RUN_SETUP, begin.count(), end.count(), nullptr, 0);
    const int threads = std::max(request.threads, 1);
    opline_set_property(model_->model(), "inputs", runner::InputsText(request.inputs).c_str());
    opline_set_property(model_->model(), "backend", request.backend.c_str());
    return Reply{.threads = threads};
  }

  Result<Nanos> Run(runner::RunMode mode) override {
    return runner::TimeHookedRun(mode, hook::Run::flags, [&] { return model_->RunHooked(); });
  }

  Result<std::vector<runner::Input>> Outputs() override {
    if (const Result<Nanos> ran = Run(runner::RunMode::kUnprofiled); !ran) return ran.error();
    return model_->ReadOutputs();
  }

 private:
  Api api_{};
  std::string version_;
  std::unique_ptr<CompiledModel> model_;
};

}  // namespace
}  // namespace opline::litert

int main() {
  opline::litert::Runner runtime;
  opline::runner::Serve(runtime);
}
