// All that `opline record` puts into every process. It interposes nothing, starts no thread and
// allocates nothing. Only once a library of interest appears does it load the hooks.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include "kit/hook/environment.h"
#include "kit/hook/library.h"

namespace opline::hooks {
namespace {

std::array<bool, kHooks.size()> g_enabled{};
// Also set until our constructor has run, as other libraries' run before it.
std::atomic<bool> g_busy = true;
bool g_tried = false;
void (*g_attach)() = nullptr;

bool FoundAnyOfInterest() {
  static constinit NewLibraries libraries;
  bool found = false;
  libraries.ForEach([&](const Library& library) {
    for (std::size_t i = 0; i < kHooks.size(); ++i) {
      for (const char* symbol : kHooks[i].symbols)
        found =
            found || (g_enabled[i] && symbol != nullptr && library.FindSymbol(symbol) != nullptr);
    }
  });
  return found;
}

void LoadHooks() {
  const std::optional<Library> self = Library::At(&g_attach);
  const char* name = self ? std::strrchr(self->path(), '/') : nullptr;
  if (name == nullptr) return;
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*s/%s", static_cast<int>(name - self->path()),
                self->path(), kHooksFile);
  if (void* hooks = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL))
    g_attach = reinterpret_cast<void (*)()>(dlsym(hooks, "opline_attach_hooks"));
  dlerror();  // Or the program would take our failure for its own.
}

void LookAtNewLibraries() {
  if (g_busy.exchange(true)) return;
  const int saved_errno = errno;
  if (!g_tried && FoundAnyOfInterest()) {
    g_tried = true;
    LoadHooks();
  }
  if (g_attach != nullptr) g_attach();
  errno = saved_errno;
  g_busy = false;
}

[[gnu::constructor]] void OnLoad() {
  std::transform(kHooks.begin(), kHooks.end(), g_enabled.begin(),
                 [](const HookInfo& hook) { return IsEnabled(hook.name); });
  g_busy = false;
  LookAtNewLibraries();
}

}  // namespace
}  // namespace opline::hooks

// The start-up code of every shared library calls this, for gprof's sake, once the library is
// relocated and before its constructors. Wrapping dlopen instead would change where it searches,
// since that depends on its caller.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  opline::hooks::LookAtNewLibraries();
}
