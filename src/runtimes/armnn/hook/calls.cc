#include "runtimes/armnn/hook/calls.h"

#include <map>
#include <set>

#include "kit/hook/classes.h"
#include "kit/hook/host_string.h"
#include "kit/hook/stray_steps.h"
#include "runtimes/armnn/abi/owned.h"
#include "runtimes/armnn/hook/network.h"
#include "runtimes/armnn/hook/sources.h"

// It wraps only public and virtual functions, as a library may call its other ones directly.
namespace opline::armnn {
namespace {

constexpr const char* kDestroyRuntime = "_ZN5armnn8IRuntime7DestroyEPS0_";
constexpr std::size_t kMostLayerClasses = 160;
constexpr std::size_t kMostWorkloadFunctions = 384;

struct Layout {
  LayerApi api{};
  hook::HostString (*version)() = nullptr;
  std::vector<std::size_t> execute_slots;  // Of a workload: Execute, and ExecuteAsync if it has it.
  std::string problem;
};

Layout& TheLayout() {
  static Layout* const kLayout =
      new Layout();  // The host's threads may outlive static destructors.
  return *kLayout;
}

using NetworkKey = std::pair<const void*, int>;  // A runtime, and its id for the network.

struct Networks {
  std::map<NetworkKey, std::shared_ptr<Network>> loaded;
  std::map<const void*, NetworkKey> by_memory;  // An IWorkingMemHandle, for concurrent runs.
};

std::shared_ptr<Network> NetworkAt(NetworkKey key) {
  const hook::Shared<Networks> networks;
  const auto found = networks->loaded.find(key);
  return found != networks->loaded.end() ? found->second : nullptr;
}

void Forget(const auto& is_gone) {
  std::vector<std::shared_ptr<Network>> gone;  // They are destroyed outside the lock.
  const hook::Shared<Networks> networks;
  std::erase_if(networks->by_memory, [&](const auto& entry) { return is_gone(entry.second); });
  std::erase_if(networks->loaded, [&](const auto& entry) {
    if (is_gone(entry.first)) gone.push_back(entry.second);
    return is_gone(entry.first);
  });
}

// ---- Runs ----

constinit thread_local Inference* g_inference = nullptr;

void Execute(hook::Next<void(hook::Word, hook::Word)> next, hook::Word workload, hook::Word data) {
  if (g_inference != nullptr) return g_inference->Execute(workload, [&] { next(workload, data); });
  hook::WarnOfStrayStep(
      "Arm NN ran workloads outside the calls that opline knows, and they are not recorded");
  next(workload, data);
}

int RunNetwork(const std::shared_ptr<Network>& network, const auto& run) {
  const hook::KnownCall call;
  if (!network || opline_is_recording() == 0) return run();
  Inference inference(*network);
  const hook::Assigned current(g_inference, &inference);
  const int status = run();
  if (status == 0) inference.Succeed();
  return status;
}

using hook::Word;

int Enqueue(hook::Next<int(Word, int, Word, Word, Word, Word)> next, Word runtime, int id,
            Word inputs, Word outputs, Word a, Word b) {
  return RunNetwork(NetworkAt({runtime, id}),
                    [&] { return next(runtime, id, inputs, outputs, a, b); });
}

int ExecuteInMemory(hook::Next<int(Word, Word, Word, Word, Word, Word)> next, Word runtime,
                    Word memory, Word inputs, Word outputs, Word a, Word b) {
  const NetworkKey key = hook::Shared<Networks>()->by_memory[memory];
  return RunNetwork(NetworkAt(key), [&] { return next(runtime, memory, inputs, outputs, a, b); });
}

// Stands for a std::unique_ptr, which is returned through a hidden pointer.
struct Made {
  ~Made() {}  // NOLINT(modernize-use-equals-default): it must not be trivial.
  void* object;
};

Made CreateMemory(hook::Next<Made(Word, int)> next, Word runtime, int id) {
  const Made memory = next(runtime, id);
  hook::Shared<Networks>()->by_memory[memory.object] = {runtime, id};
  return memory;
}

// ---- Loading ----

struct Wrappers : std::set<void*> {};

// A backend is a plug-in whose classes need not be exported, so this goes by a class's own table.
bool WatchWorkloads(void** table) {
  const std::optional<hook::Library> owner = hook::Library::At(table);
  return std::ranges::all_of(TheLayout().execute_slots, [&](std::size_t slot) {
    const hook::Shared<Wrappers> wrappers;
    if (wrappers->contains(table[slot])) return true;
    void* wrapper = hook::Wrap<Execute, kMostWorkloadFunctions, false>(table[slot]);
    if (wrapper != nullptr) wrappers->insert(wrapper);
    return wrapper != nullptr && owner && owner->Write(&table[slot], wrapper);
  });
}

struct Loading {
  Network& network;
  TensorReader tensors;
  std::set<void**> tables{};
};
constinit thread_local Loading* g_loading = nullptr;

Made CreateWorkload(hook::Next<Made(Word, Word)> next, Word layer, Word factory) {
  const Made workload = next(layer, factory);
  if (g_loading == nullptr || workload.object == nullptr) return workload;
  g_loading->network.AddWorkload(workload.object, layer, factory, TheLayout().api,
                                 g_loading->tensors);
  void** table = hook::VirtualTableOf(workload.object);
  if (g_loading->tables.insert(table).second && !WatchWorkloads(table)) {
    const std::string message = "workloads of the class " + hook::ClassOf(workload.object) +
                                " could not be hooked: their time is in the step before them";
    opline_warn(g_loading->network.model(), message.c_str());
  }
  return workload;
}

constinit thread_local bool g_is_in_load = false;

int Load(hook::Next<int(Word, int*, Owned*, Word, Word)> next, Word runtime, int* id,
         Owned* optimized, Word a, Word b) {
  // Its overloads call each other.
  if (g_is_in_load) return next(runtime, id, optimized, a, b);
  const hook::Assigned in_load(g_is_in_load, true);
  const hook::KnownCall call;
  const Layout& layout = TheLayout();
  const auto source = TakeSourceOf(optimized->object);
  const auto network =
      std::make_shared<Network>(layout.problem.empty() ? source.get() : nullptr, VersionOfArmNn());
  const auto warn = [&](std::string_view problem, std::string_view loss) {
    hook::WarnOfUnknownVersion(network->model(), "Arm NN", VersionOfArmNn(), problem, loss);
  };
  std::optional<Loading> loading;
  if (layout.problem.empty()) {
    loading.emplace(Loading{*network, TensorReader(layout.api)});
    if (!loading->tensors.knows_layout()) warn("in its tensors", "its steps have no shapes");
  } else {
    warn(layout.problem, "its runs have no steps");
  }
  const hook::Assigned current(g_loading, loading ? &*loading : nullptr);
  const int status = next(runtime, id, optimized, a, b);
  if (status != 0) return status;
  Forget([&](NetworkKey key) { return key == NetworkKey(runtime, *id); });
  hook::Shared<Networks>()->loaded[{runtime, *id}] = network;
  return status;
}

int Unload(hook::Next<int(Word, int)> next, Word runtime, int id) {
  Forget([&](NetworkKey key) { return key == NetworkKey(runtime, id); });
  return next(runtime, id);
}

void DestroyRuntime(hook::Next<void(Word)> next, Word runtime) {
  Forget([&](NetworkKey key) { return key.first == runtime; });
  next(runtime);
}

// ---- Attaching ----

std::vector<std::string_view> WorkloadMakersIn(const hook::Library& library) {
  std::vector<std::string_view> names;
  for (const hook::Library::Symbol& symbol : library.exports()) {
    const std::string_view name = library.NameOf(symbol);
    if (name.ends_with("Layer14CreateWorkloadERKNS_16IWorkloadFactoryE")) names.push_back(name);
  }
  return names;
}

Layout LayoutOf(const hook::Library& library) {
  hook::Symbols symbols(library);
  Layout layout{LayerApi::From(symbols)};
  symbols.Try("_ZN5armnn10GetVersionB5cxx11Ev", layout.version);
  if (layout.version == nullptr)
    symbols.Try("_ZN5armnn9profiling18GetSoftwareVersionB5cxx11Ev", layout.version);
  symbols.Need("_ZNK5armnn18Convolution2dLayer14CreateWorkloadERKNS_16IWorkloadFactoryE");
  constexpr std::string_view kCopies = "_ZTVN5armnn22CopyMemGenericWorkloadE";
  layout.execute_slots = {
      symbols.NeedSlot(kCopies, "_ZNK5armnn22CopyMemGenericWorkload7ExecuteEv")};
  if (const auto slot =
          symbols.TrySlot(kCopies, "_ZN5armnn22CopyMemGenericWorkload12ExecuteAsyncE*"))
    layout.execute_slots.push_back(*slot);
  layout.problem = symbols.problem();
  return layout;
}

void AttachToRuntime(const hook::Library& library) {
  TheLayout() = LayoutOf(library);
  hook::Symbols symbols(library);
  // Until 21.02, IRuntime had only virtual functions.
  const std::string runtime = symbols.Try("_ZN5armnn8IRuntime13UnloadNetworkEi") != nullptr
                                  ? "_ZN5armnn8IRuntime"
                                  : "_ZN5armnn7Runtime";
  const std::string load = runtime + "11LoadNetworkERiSt10unique_ptrINS_17IOptimizedNetworkEPFv*";
  const std::string enqueue = runtime + "15EnqueueWorkloadEiRKSt6vector*";
  hook::Redirects redirects(library);
  redirects.Add<DestroyRuntime>(kDestroyRuntime);
  if (symbols.Try(load) == nullptr || symbols.Try(enqueue) == nullptr) {
    return hook::WarnOfUnknownVersion(0, "Arm NN", VersionOfArmNn(),
                                      "it loads or runs networks in another way",
                                      "it is not recorded");
  }
  constexpr std::size_t kMostOverloads = 16;
  redirects.Add<Load, kMostOverloads>(load);
  redirects.Add<Enqueue>(enqueue);
  redirects.Add<Unload>(runtime + "13UnloadNetworkEi");
  redirects.Add<CreateMemory>(runtime + "22CreateWorkingMemHandleEi");
  redirects.Add<ExecuteInMemory>(runtime + "7ExecuteERNS_12experimental17IWorkingMemHandleE*");
  if (!TheLayout().problem.empty()) return;
  FollowNetworks(redirects);
  for (const std::string_view name : WorkloadMakersIn(library))
    redirects.Add<CreateWorkload, kMostLayerClasses>(name);
  for (const char* copier : {"22CopyMem", "24ImportMem", "22SyncMem"}) {
    const std::string table = std::string("_ZTVN5armnn") + copier + "GenericWorkloadE";
    if (void* words = symbols.Try(table)) WatchWorkloads(static_cast<void**>(words) + 2);
  }
}

}  // namespace

void AttachToArmNn(const hook::Library& library) {
  if (hook::OffersUnhooked(library, kDestroyRuntime)) AttachToRuntime(library);
  AttachToParser(library);
}

// The older function says "Armnn 22.0".
std::string VersionOfArmNn() {
  const std::string text = TheLayout().version != nullptr ? TheLayout().version().str() : "";
  return text.substr(text.rfind(' ') + 1);
}

opline_id ModelOfNetwork(const void* runtime, int network) {
  const std::shared_ptr<Network> found = NetworkAt({runtime, network});
  return found ? found->model() : 0;
}

}  // namespace opline::armnn
