#include "runtimes/pytorch/hook/core.h"

#include <array>
#include <atomic>

#include "kit/hook/redirect.h"
#include "kit/hook/symbols.h"
#include "runtimes/pytorch/hook/recorder.h"

namespace opline::pytorch {

constinit thread_local Thread g_thread;
constinit Core g_core;

namespace {

using hook::Next;
using hook::Word;

constexpr const char* kAddCallback = "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE";
constexpr const char* kGetCallbacks = "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE";

// Of at::RecordScope. Python programs make no records of the last two.
enum Scope : std::uint8_t { kOperators = 0, kNodes = 1, kUnheard = 5, kOperatorsWithShapes = 9 };

// With a destructor it is returned through memory, as PyTorch's own classes are. So it stands for
// any of them, and a new one for a null std::unique_ptr.
struct Returned {
  ~Returned() {}  // NOLINT(modernize-use-equals-default): that would make it trivial.
  void* first = nullptr;
};

// An at::RecordFunctionCallback.
struct Callback {
  Returned (*begin)(const Record& record);
  void (*end)(const Record& record, void* context);
  double sampling = 1;
  std::array<bool, 10> scopes{};
  bool needs_inputs = false;
  bool needs_outputs = false;
  bool needs_ids = false;
};

std::uint64_t (*g_add_callback)(Callback) = nullptr;
bool (*g_has_global_callbacks)() = nullptr;
bool (*g_has_thread_callbacks)() = nullptr;
std::atomic<bool> g_others_listen = false;
std::array<Listener, 3> g_listeners{};

std::string& Problem() {
  static auto* problem = new std::string("libtorch_cpu.so is not loaded");
  return *problem;
}

// PyTorch builds a record, at a cost of about 0.5 us, for every operator that has a callback, and
// five in six are nested in another. Asking for another scope's callbacks spares that, thread by
// thread. Beside another profiler, which needs them all, the scope stays.
Returned GetCallbacks(Next<Returned(std::uint8_t)> next, std::uint8_t scope) {
  if (scope != kOperators) return next(scope);
  const Thread& thread = g_thread;
  if (thread.hides_nested) return next(kUnheard);
  if (thread.listening == Listening::kTimes) return next(scope);
  if (thread.checker != nullptr) return next(kOperatorsWithShapes);
  if (DoOthersListen()) return next(scope);
  return next(thread.listening == Listening::kShapes ? kOperatorsWithShapes : kUnheard);
}

std::uint64_t AddCallback(Next<std::uint64_t(Callback)> next, Callback callback) {
  g_others_listen = true;
  return next(callback);
}

// A std::vector, which is too large for registers too, and can be moved by copying its bytes.
using Vector = std::array<Word, 3>;

// Versions differ in how many arguments it takes.
Vector RunBackward(Next<Vector(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word)> next,
                   Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j) {
  BackwardPass pass;
  const Vector gradients = next(a, b, c, d, e, f, g, h, i, j);
  pass.succeeded = true;
  return gradients;
}

template <std::size_t kWhich>
void Add(Scope scope) {
  static constexpr auto kListener = []() -> const Listener& {
    return kWhich == 1 && g_thread.checker != nullptr ? *g_thread.checker : g_listeners[kWhich];
  };
  Callback callback{.begin =
                        [](const Record& record) {
                          kListener().begin(record);
                          return Returned();
                        },
                    .end = [](const Record& record, void* /*context*/) { kListener().end(record); },
                    .needs_inputs = scope == kOperatorsWithShapes,
                    .needs_outputs = scope == kOperatorsWithShapes};
  callback.scopes[scope] = true;
  g_add_callback(callback);
}

}  // namespace

void AttachToCore(const hook::Library& library) {
  hook::Symbols symbols(library);
  if (symbols.Try("_ZN3c108GradMode10is_enabledEv") != nullptr) {
    symbols.Try("_ZN3c108GradMode10is_enabledEv", g_core.wants_gradients);
    symbols.Try("_ZN3c104impl20TorchDispatchModeTLS13any_modes_setEb", g_core.has_modes);
  }
  if (g_add_callback != nullptr || !hook::OffersUnhooked(library, kAddCallback)) return;
  symbols.Need(kAddCallback, g_add_callback);
  symbols.Need("_ZN2at18hasGlobalCallbacksEv", g_has_global_callbacks);
  symbols.Need("_ZN2at23hasThreadLocalCallbacksEv", g_has_thread_callbacks);
  symbols.Need("_ZNK2at14RecordFunction4nameEv", g_core.name_of);
  symbols.Need("_ZN2at15sequence_number4peekEv", g_core.next_node);
  symbols.Need("_ZN2at15get_num_threadsEv", g_core.count_threads);
  symbols.NeedRedirectable(kGetCallbacks);
  Problem() = symbols.problem();
  if (!Problem().empty()) return;
  hook::Redirects redirects(library);
  redirects.Add(kGetCallbacks, [](void* real) { return hook::Wrap<GetCallbacks, 1, false>(real); });
  redirects.Add<AddCallback, 1>(kAddCallback);
  redirects.Add<RunBackward, 1>("_ZN5torch8autograd6Engine7executeE*");
}

std::string AddListeners(Listener for_times, Listener for_shapes, Listener for_nodes) {
  if (!Problem().empty()) return Problem();
  if (g_core.wants_gradients == nullptr || g_core.has_modes == nullptr)
    return "it does not say when it traces a model";
  g_listeners = {for_times, for_shapes, for_nodes};
  if (g_has_global_callbacks()) g_others_listen = true;
  Add<0>(kOperators);
  Add<1>(kOperatorsWithShapes);
  Add<2>(kNodes);
  return "";
}

bool DoOthersListen() {
  return g_others_listen.load(std::memory_order_relaxed) || g_has_thread_callbacks();
}

}  // namespace opline::pytorch
