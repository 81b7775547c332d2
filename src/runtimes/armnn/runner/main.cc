// Runs a TFLite model on the user's Arm NN, with the hook built in.
#include <opline/opline.h>

#include "kit/hook/classes.h"
#include "kit/hook/load_timer.h"
#include "kit/hook/redirect.h"
#include "kit/hook/run.h"
#include "kit/hook/symbols.h"
#include "kit/runner/hooked_run.h"
#include "runtimes/armnn/hook/calls.h"
#include "runtimes/armnn/runner/api.h"

namespace opline::armnn {
namespace {

using runner::Reply;

// CpuAcc uses Compute Library's one scheduler. Returns how many threads that has, or 0.
int SizeScheduler(int threads) {
  constexpr std::string_view kTable = "_ZTVN11arm_compute21SingleThreadSchedulerE";
  for (const hook::Library& library : hook::LoadedLibraries()) {
    const hook::Symbols symbols(library);
    void* (*scheduler)() = nullptr;
    symbols.Try("_ZN11arm_compute9Scheduler3getEv", scheduler);
    const auto set =
        symbols.TrySlot(kTable, "_ZN11arm_compute21SingleThreadScheduler15set_num_threadsEj");
    const auto count =
        symbols.TrySlot(kTable, "_ZNK11arm_compute21SingleThreadScheduler11num_threadsEv");
    if (scheduler == nullptr || !set || !count) continue;
    if (threads > 0) hook::CallVirtual<void>(scheduler(), *set, threads);
    return hook::CallVirtual<int>(scheduler(), *count);
  }
  return 0;
}

class Runner : public runner::Runtime {
 public:
  Result<Reply> Open(const std::string& library) override {
    OPLINE_LET(driven, Driven::Open(library));
    armnn_ = std::move(driven);
    if (armnn_.Backends().empty()) {
      return Error{"this Arm NN has no backend",
                   "install one: on Debian, a package such as libarmnn-cpuref-backend22",
                   Fault::kRuntime};
    }
    return Reply{.runtime_version = VersionOfArmNn(), .backends = armnn_.Backends()};
  }

  Result<Reply> Load(const runner::LoadRequest& request) override {
    OPLINE_TRY(runner::RequireHook(request));
    inputs_ = request.inputs;
    // What a backend lacks falls back on the slower ones of the CPU.
    std::vector<std::string> backends = {request.backend};
    for (const std::string& other : armnn_.Backends()) {
      if (other.starts_with("Cpu") && other != request.backend && request.backend != "CpuRef")
        backends.push_back(other);
    }
    const int threads = request.backend == "CpuRef" ? 1 : SizeScheduler(request.threads);
    hook::LoadTimer load;
    OPLINE_TRY(armnn_.Load(request.model_path, backends, inputs_));
    load.Charge(OPLINE_LOAD_COMPILING);
    const opline_id model = armnn_.model();
    load.Describe(model);
    opline_set_property(model, "inputs", runner::InputsText(inputs_).c_str());
    opline_set_property(model, "backend", request.backend.c_str());
    if (threads > 0) opline_set_property(model, "threads", std::to_string(threads).c_str());
    if (request.threads > 0 && threads != request.threads)
      opline_warn(model, ("--threads has no effect on " + request.backend).c_str());
    return Reply{.threads = threads};
  }

  Result<Nanos> Run(runner::RunMode mode) override {
    return runner::TimeHookedRun(mode, hook::Run::flags, [&] { return armnn_.Run(); });
  }

  Result<std::vector<runner::Input>> Outputs() override {
    OPLINE_TRY(Run(runner::RunMode::kUnprofiled));
    std::vector<runner::Input> outputs;
    for (const std::vector<std::byte>& bytes : armnn_.results())
      outputs.push_back({.data = {reinterpret_cast<const char*>(bytes.data()), bytes.size()}});
    return outputs;
  }

 private:
  Driven armnn_;
  std::vector<runner::Input> inputs_;
};

}  // namespace
}  // namespace opline::armnn

int main() {
  opline::armnn::Runner runtime;
  opline::runner::Serve(runtime);
}
