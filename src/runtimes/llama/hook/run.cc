#include "runtimes/llama/hook/run.h"

#include <atomic>

#include "kit/hook/lock.h"
#include "runtimes/llama/hook/attach.h"

namespace opline::llama {
namespace {

struct Known {
  std::string name;
  std::unique_ptr<Model> model{};
  std::vector<hook::LoadTimer> loads{};
};
struct KnownModels : std::map<const void*, Known> {};

constinit std::atomic<const Api*> g_api = nullptr;
constinit std::atomic<bool> g_expects_batches = false;
constinit thread_local Run* g_run = nullptr;
constinit thread_local Control g_control;

}  // namespace

Control& ControlOfThisThread() { return g_control; }

void ExpectBatches() { g_expects_batches = true; }

bool ExpectsBatches() { return g_expects_batches; }

const Api* HookedApi() { return g_api; }

void SetHookedApi(const Api& api) { g_api = new Api(api); }

bool ReadsTensors() {
  static const bool kIsKnown = HookedApi()->HasKnownTensors();
  return kIsKnown;
}

void NameModel(const void* key, std::string name) {
  (*hook::Shared<KnownModels>())[key] = {std::move(name)};
}

void AddLoad(const void* key, const hook::LoadTimer& load) {
  const hook::Shared<KnownModels> models;
  const auto found = models->find(key);
  // A program may make many contexts, and the first is its loading.
  if (found != models->end() && !found->second.model && found->second.loads.size() < 2)
    found->second.loads.push_back(load);
}

void ForgetModel(const void* key) { hook::Shared<KnownModels>()->erase(key); }

Model* FindModel(const void* key, const char* runtime, const char* usual_name) {
  if (HookedApi() == nullptr) return nullptr;
  const bool reads_tensors = ReadsTensors();
  const hook::Shared<KnownModels> models;
  Known& known = (*models)[key];
  if (known.name.empty()) known.name = usual_name != nullptr ? usual_name : runtime;
  if (!known.model)
    known.model = std::make_unique<Model>(known.name, runtime, *HookedApi(), reads_tensors);
  for (const hook::LoadTimer& load : std::exchange(known.loads, {}))
    load.Describe(known.model->id());
  return known.model.get();
}

Run::Run(Model& running, opline_id phase, std::uint32_t flags) : model(running) {
  g_run = this;
  g_control.model = model.id();
  opline_run_begin(model.id(), phase, flags | g_control.run_flags);
}

Run::Run(Model& running, Resumed) : model(running) { g_run = this; }

Run::~Run() {
  if (!stays_open) failed ? opline_run_fail(model.id()) : opline_run_end(model.id());
  g_run = nullptr;
}

Run* Run::Current() { return g_run; }

bool Run::ShouldRecord() {
  return g_run == nullptr && g_control.is_on && opline_is_recording() != 0;
}

}  // namespace opline::llama
