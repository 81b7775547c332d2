#include "hooks/ggml/run.h"

#include <atomic>

#include "hooks/ggml/attach.h"

namespace opline::hooks::ggml {
namespace {

struct Known {
  std::string name;
  Model* model = nullptr;
};

constinit std::atomic<const Api*> g_api = nullptr;
constinit std::mutex g_mutex;
constinit thread_local Run* g_run = nullptr;
constinit thread_local Control g_control;

// Never destroyed, as other threads may run on at exit.
std::map<const void*, Known>& Models() {
  static auto* models = new std::map<const void*, Known>();
  return *models;
}

}  // namespace

Control& ControlOfThisThread() { return g_control; }

const Api* HookedApi() { return g_api; }

void SetHookedApi(const Api& api) { g_api = new Api(api); }

bool ReadsTensors() {
  static const bool kIsKnown = HookedApi()->HasKnownTensors();
  return kIsKnown;
}

void NameModel(const void* key, std::string name) {
  const std::lock_guard lock(g_mutex);
  Known& known = Models()[key];
  delete known.model;
  known = {std::move(name)};
}

Model* FindModel(const void* key, const char* runtime) {
  if (HookedApi() == nullptr) return nullptr;
  const std::lock_guard lock(g_mutex);
  Known& known = Models()[key];
  if (known.model == nullptr)
    known.model =
        new Model(known.name.empty() ? runtime : known.name, runtime, *HookedApi(), ReadsTensors());
  return known.model;
}

Run::Run(Model& running, opline_id phase, std::uint32_t flags) : model(running) {
  g_run = this;
  g_control.model = model.id();
  opline_run_begin(model.id(), phase, flags | g_control.run_flags);
}

Run::~Run() {
  failed ? opline_run_fail(model.id()) : opline_run_end(model.id());
  g_run = nullptr;
}

Run* Run::Current() { return g_run; }

bool Run::ShouldRecord() {
  return g_run == nullptr && g_control.is_on && opline_is_recording() != 0;
}

}  // namespace opline::hooks::ggml
