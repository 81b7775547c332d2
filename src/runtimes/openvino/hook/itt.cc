#include "runtimes/openvino/hook/itt.h"

#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <cstdlib>
#include <map>

#include "kit/hook/lock.h"

namespace opline::openvino {

// As ITT's own, which begins with the text.
struct TaskName {
  const char* text;
  std::array<void*, 4> unused;
};

constinit thread_local NodeListener* g_listener = nullptr;

namespace {

constexpr const char* kCollectorVariable = "INTEL_LIBITTNOTIFY64";

// A caller skips its calls while `is_enabled` is 0.
struct Domain {
  volatile int is_enabled;
  const char* name;
  std::array<void*, 4> unused;
};
struct TaskId {
  std::array<std::uint64_t, 3> words;
};

// Each library that uses ITT has one, and hands it to the collector to fill in.
struct Stub {
  struct Function {
    const char* name;
    void** slot;
    void* before_first_call;
    void* absent;
    int group;
  };
  enum State : int { kCollectorExists = 3, kCollectorIsReady = 4 };

  std::array<unsigned char, 8> magic;
  std::array<long, 6> version_and_flags;
  pthread_mutex_t mutex;
  std::array<void*, 3> library_and_settings;
  Function* functions;
  std::array<void*, 4> lists;
  State state;
};

constinit Domain g_by_name{1, "ov::op::cpu::details"}, g_by_type{1, "ov::Op::exec"}, g_other{0, ""};

Domain* CreateDomain(const char* name) {
  for (Domain* domain : {&g_by_name, &g_by_type}) {
    if (name != nullptr && std::string_view(name) == domain->name) return domain;
  }
  return &g_other;
}

struct TaskNames : std::map<std::string, TaskName, std::less<>> {};

TaskName* CreateName(const char* text) {
  if (text == nullptr || hook::HoldsALock()) return nullptr;
  const hook::Shared<TaskNames> names;
  auto found = names->find(std::string_view(text));
  if (found == names->end()) found = names->try_emplace(text).first;
  if (found->second.text == nullptr) found->second.text = found->first.c_str();
  return &found->second;
}

void BeginTask(const Domain* domain, TaskId /*own*/, TaskId /*parent*/, const TaskName* name) {
  if (g_listener != nullptr && domain != &g_other) g_listener->Begin(name, domain == &g_by_type);
}

void EndTask(const Domain* domain) {
  if (g_listener != nullptr && domain != &g_other) g_listener->End();
}

const char* GetVariable(const char* name) {
  const char* value = std::getenv(name);
  if (std::string_view(name) != kCollectorVariable || HasOtherCollector()) return value;
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&GetVariable), &own);
  return own.dli_fname;
}

void FillIn(Stub& stub) {
  const std::map<std::string_view, void*> ours = {
      {"__itt_domain_create", reinterpret_cast<void*>(&CreateDomain)},
      {"__itt_string_handle_create", reinterpret_cast<void*>(&CreateName)},
      {"__itt_task_begin", reinterpret_cast<void*>(&BeginTask)},
      {"__itt_task_end", reinterpret_cast<void*>(&EndTask)}};
  for (const Stub::Function* function = stub.functions; function->name != nullptr; ++function) {
    const auto found = ours.find(function->name);
    *function->slot = found != ours.end() ? found->second : function->absent;
  }
  if (stub.state == Stub::kCollectorExists) stub.state = Stub::kCollectorIsReady;
}

}  // namespace

const char* TextOf(const TaskName* name) { return name != nullptr ? name->text : ""; }

bool HasOtherCollector() {
  const char* named = std::getenv(kCollectorVariable);
  return named != nullptr && *named != '\0';
}

// Setting the variable would reach TBB, MKL, OpenCV and every child process too.
void OfferCollectorTo(const hook::Library& plugin) {
  plugin.ForEachImport([&](void** slot, std::string_view name) {
    if (name == "getenv") plugin.Write(slot, reinterpret_cast<void*>(&GetVariable));
  });
}

void FollowNodes(bool follows) {
  for (Domain* domain : {&g_by_name, &g_by_type}) domain->is_enabled = follows ? 1 : 0;
}

}  // namespace opline::openvino

// NOLINTNEXTLINE(bugprone-reserved-identifier): ITT looks for this name.
extern "C" [[gnu::visibility("default")]] void __itt_api_init(void* stub, int /*groups*/) {
  opline::openvino::FillIn(*static_cast<opline::openvino::Stub*>(stub));
}
