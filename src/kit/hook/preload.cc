// All that `opline record` puts into every process. It interposes nothing, starts no thread and
// allocates nothing. It loads a hook only once a library of that hook's runtime appears.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include "kit/hook/environment.h"
#include "kit/hook/library.h"
#include "kit/hook/triggers.h"

namespace opline::hook {
namespace {

struct Module {
  enum State { kOff, kWaiting, kWanted, kTried };

  State state = kOff;
  void (*attach)() = nullptr;
};

// In the order of kHookNames.
std::array<Module, kHookNames.size()> g_modules{};
// Also set until our constructor has run, as other libraries' run before it.
std::atomic<bool> g_busy = true;

void NoteTriggers() {
  static constinit NewLibraries libraries;
  libraries.ForEach([](const Library& library) {
    for (const Trigger& trigger : kTriggers) {
      Module::State& state = g_modules[trigger.hook].state;
      if (state == Module::kWaiting && library.FindSymbol(trigger.symbol) != nullptr)
        state = Module::kWanted;
    }
  });
}

void Load(const char* hook, Module& module) {
  module.state = Module::kTried;
  const std::optional<Library> self = Library::At(&g_modules);
  const char* name = self ? std::strrchr(self->path(), '/') : nullptr;
  if (name == nullptr) return;
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*s/%s%s%s", static_cast<int>(name - self->path()),
                self->path(), kModulePrefix, hook, kModuleSuffix);
  if (void* handle = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL))
    module.attach = reinterpret_cast<void (*)()>(dlsym(handle, "opline_hook_attach"));
  dlerror();  // Or the program would take our failure for its own.
}

void LookAtNewLibraries() {
  if (g_busy.exchange(true)) return;
  const int saved_errno = errno;
  NoteTriggers();
  for (std::size_t i = 0; i < g_modules.size(); ++i) {
    if (g_modules[i].state == Module::kWanted) Load(kHookNames[i], g_modules[i]);
    if (g_modules[i].attach != nullptr) g_modules[i].attach();
  }
  errno = saved_errno;
  g_busy = false;
}

// The choice is read once, as the program may change its environment later.
[[gnu::constructor]] void OnLoad() {
  for (std::size_t i = 0; i < g_modules.size(); ++i) {
    if (IsEnabled(kHookNames[i])) g_modules[i].state = Module::kWaiting;
  }
  g_busy = false;
  LookAtNewLibraries();
}

}  // namespace
}  // namespace opline::hook

// The start-up code of every shared library calls this, for gprof's sake, once the library is
// relocated and before its constructors. Wrapping dlopen instead would change where it searches,
// since that depends on its caller.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  opline::hook::LookAtNewLibraries();
}
