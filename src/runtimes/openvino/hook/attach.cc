// A run is a call of a CPU request's virtual infer(). Synchronous and asynchronous requests both
// end up there, on the thread that executes the nodes.
#include <map>

#include "base/strings.h"
#include "kit/hook/classes.h"
#include "kit/hook/module.h"
#include "kit/hook/run.h"
#include "kit/hook/symbols.h"
#include "runtimes/openvino/abi/names.h"
#include "runtimes/openvino/hook/compiled_model.h"
#include "runtimes/openvino/hook/node_clock.h"

namespace opline::openvino {
namespace {

using hook::Next;
using hook::Word;

constexpr const char* kMakeRequest = "_ZN2ov18IAsyncInferRequestC2E*";

// By the address of OpenVINO's own object, which each of its requests keeps alive.
struct CompiledModels : std::map<const void*, std::unique_ptr<CompiledModel>> {};

CompiledModel* Find(const Api& api, const void* request) {
  const void* address = api.CompiledModelOf(request).get();
  const hook::Shared<CompiledModels> models;
  const auto found = models->find(address);
  return found != models->end() ? found->second.get() : nullptr;
}

void Infer(Next<void(Word)> next, Word request) {
  CompiledModel* model = Find(*next.helper<Api>(), request);
  if (model == nullptr) return next(request);
  model->Infer(request, [&] { next(request); });
}

// The plug-in would come back at another address for each new Core, and wrappers are few.
void WrapInfer(const void* request, Api* api) {
  void** slot = hook::VirtualTableOf(request) + api->infer_slot;
  void* const infer = *slot;
  const std::optional<hook::Library> plugin = hook::Library::At(slot);
  if (!plugin || !plugin->Holds(infer)) return;
  hook::KeepLoaded(infer);
  if (!api->marks_nodes) FollowClockOf(*plugin);
  if (void* wrapper = hook::Wrap<Infer>(infer, api)) plugin->Write(slot, wrapper);
}

void MakeRequest(Next<void(Word, const Shared*, Word, Word)> next, Word self, const Shared* inner,
                 Word executor, Word callbacks) {
  next(self, inner, executor, callbacks);
  Api& api = *next.helper<Api>();
  const void* request = inner->get();
  const std::string type = request != nullptr ? hook::ClassOf(request) : "";
  if (type.starts_with("ov::intel_") && !type.starts_with("ov::intel_cpu::")) {
    static constinit std::atomic_flag said;
    if (!said.test_and_set()) opline_warn(0, "what OpenVINO runs on a GPU or NPU is not recorded");
  }
  if (type != "ov::intel_cpu::SyncInferRequest") return;
  CompiledModel* model = Find(api, request);
  if (model == nullptr) {
    // It was compiled before the hook was loaded.
    auto made = std::make_unique<CompiledModel>(api, nullptr);
    const void* address = api.CompiledModelOf(request).get();
    model =
        hook::Shared<CompiledModels>()->try_emplace(address, std::move(made)).first->second.get();
  }
  model->Prepare(request);
  WrapInfer(request, &api);
}

void MakeModel(Next<void(Word, Word, Word, Word, Word, Word)> next, Word self, Word a, Word b,
               Word c, Word d, Word e) {
  next(self, a, b, c, d, e);
  auto model = std::make_unique<CompiledModel>(*next.helper<Api>(), SourceBeingCompiled());
  (*hook::Shared<CompiledModels>())[self].swap(model);
}

void FreeModel(Next<void(Word)> next, Word self) {
  const auto model = hook::Shared<CompiledModels>()->extract(self);
  next(self);
}

void WrapCore(const hook::Library& library) {
  auto* api = new Api(library);
  if (!api->problem.empty()) {
    hook::WarnOfUnknownVersion(0, "OpenVINO", api->version, api->problem, "it is not recorded");
    return delete api;
  }
  hook::Redirects redirects(library);
  redirects.Add<MakeRequest>(kMakeRequest, api);
  redirects.Add<MakeModel>("_ZN2ov14ICompiledModelC2E*", api);
  redirects.Add<FreeModel>("_ZN2ov14ICompiledModelD2Ev");
  WrapSources(redirects, library, api);
}

}  // namespace
}  // namespace opline::openvino

void opline::hook::Attach(const Library& library) {
  const std::string_view path = library.path();
  if (Contains(path, "libopenvino_intel_cpu_plugin") ||
      Contains(path, "libopenvino_arm_cpu_plugin"))
    openvino::OfferCollectorTo(library);
  if (Contains(path, "onnxruntime_providers_openvino"))
    openvino::CompiledModel::may_be_delegated = true;
  if (OffersUnhooked(library, "_ZN2ov14ICompiledModelD2Ev")) openvino::WrapCore(library);
}

extern "C" [[gnu::visibility("default")]] opline_id opline_openvino_drive(std::uint32_t flags,
                                                                          bool follows_nodes) {
  opline::hook::Run::flags = flags;
  opline::openvino::FollowNodes(follows_nodes);
  return opline::openvino::CompiledModel::last_described;
}
