#include "runtimes/litert/hook/interpreter.h"

#include <algorithm>
#include <atomic>

#include "kit/hook/library.h"
#include "kit/layers/model_layers.h"

namespace opline::litert {
namespace {

// In the whole process, as a delegate that is applied anew does not say whose it is.
constinit std::atomic<std::uint64_t> g_delegates_applied = 0;

// Before TFLite 2.14 the struct ends earlier, and what follows it is no function.
bool HasKnownFunctions(const Context& context) {
  const auto library = hook::Library::At(reinterpret_cast<const void*>(context.get_plan));
  const auto holds = [&](auto* function) {
    return library->Holds(reinterpret_cast<const void*>(function));
  };
  return library && holds(context.get_node) && holds(context.acquire) && holds(context.release);
}

bool HasKnownTensors(const Context& context) {
  return std::ranges::all_of(std::span(context.tensors, context.tensor_count), [](const auto& one) {
    return one.type >= 0 && one.type <= UINT8_MAX && one.allocation >= 0 &&
           one.allocation <= LiveTensor::kLast;
  });
}

std::string TypeOf(const Registration& kernel) {
  const std::string name = hook::OperatorName(kernel.code);
  const bool has_own = name == "CUSTOM" || name == "DELEGATE";
  return has_own && kernel.custom_name != nullptr ? kernel.custom_name : name;
}

}  // namespace

std::optional<Shape> ShapeOf(const LiveTensor& tensor) {
  if (tensor.extents == nullptr) return std::nullopt;
  return Shape(tensor.extents->items().begin(), tensor.extents->items().end());
}

bool IsWrapper(const void* function) {
  static const std::optional<hook::Library> self = hook::Library::At(&g_delegates_applied);
  return self && self->Holds(function);
}

Delegate* Interpreter::Onlooker() {
  // Without the flag, the program could no longer resize as it did.
  static constinit Delegate delegate{
      .prepare = [](Context* context, Delegate*) { return NoteDelegate(context), 0; },
      .flags = Delegate::kAllowsDynamicTensors};
  return &delegate;
}

void Interpreter::NoteDelegate(Context* context) {
  ++g_delegates_applied;
  if (loading_ != nullptr && !loading_->is_known()) loading_->Adopt(context);
}

// A delegate is not told which subgraph it is shown, and is not shown them all.
void Interpreter::Adopt(Context* shown) {
  if (!HasKnownFunctions(*shown) || !HasKnownTensors(*shown)) return;
  functions_ = *shown;
  for (int number = 0; number < static_cast<int>(subgraph_count_); ++number) {
    Context* context = nullptr;
    if (functions_.acquire(shown, number, &context) != 0) break;
    functions_.release(shown, number);
    subgraphs_.push_back({context});
  }
}

std::optional<std::uint32_t> Interpreter::SubgraphOf(const Context* context) const {
  const auto found = std::ranges::find(subgraphs_, context, &Subgraph::context);
  if (found == subgraphs_.end()) return std::nullopt;
  return found - subgraphs_.begin();
}

std::span<const LiveTensor> Interpreter::TensorsOf(std::uint32_t subgraph) const {
  if (subgraph >= subgraphs_.size()) return {};
  return {subgraphs_[subgraph].context->tensors, subgraphs_[subgraph].context->tensor_count};
}

std::pair<LiveNode*, Registration*> Interpreter::NodeAt(std::uint32_t subgraph, int index) const {
  std::pair<LiveNode*, Registration*> found;
  functions_.get_node(subgraphs_[subgraph].context, index, &found.first, &found.second);
  return found;
}

void Interpreter::KeepWrapped() {
  if (delegates_seen_ != g_delegates_applied.load(std::memory_order_relaxed)) WrapAll();
}

void Interpreter::CheckPlan(std::uint32_t subgraph) {
  const Ints* plan = nullptr;
  functions_.get_plan(subgraphs_[subgraph].context, &plan);
  const auto is_same = [&](int index, const Planned& known) {
    const auto [node, kernel] = NodeAt(subgraph, index);
    return index == known.index && node == known.node && kernel->invoke == known.invoke;
  };
  if (!std::ranges::equal(plan->items(), subgraphs_[subgraph].plan, is_same)) WrapAll();
}

void Interpreter::WrapAll() {
  delegates_seen_ = g_delegates_applied;
  ++version_;
  hidden_nodes_ = 0;
  places_.clear();
  for (std::uint32_t number = 0; number < subgraphs_.size(); ++number) {
    Subgraph& subgraph = subgraphs_[number];
    const Ints* plan = nullptr;
    functions_.get_plan(subgraph.context, &plan);
    subgraph.plan.clear();
    for (const int index : plan->items()) {
      const auto [node, kernel] = NodeAt(number, index);
      void* wrapper = kernel->opaque == nullptr && kernel->invoke != nullptr
                          ? wrap_(reinterpret_cast<void*>(kernel->invoke))
                          : nullptr;
      if (wrapper != nullptr) kernel->invoke = reinterpret_cast<decltype(kernel->invoke)>(wrapper);
      hidden_nodes_ += wrapper == nullptr ? 1 : 0;
      subgraph.plan.push_back({index, node, kernel->invoke});
      places_[node] = {number, index};
    }
  }
}

std::optional<NodeFacts> Interpreter::FactsOf(const LiveNode* node) const {
  const auto found = places_.find(node);
  if (found == places_.end()) return std::nullopt;
  const auto [subgraph, index] = found->second;
  NodeFacts facts{subgraph};
  const auto type_at = [&](int at) { return TypeOf(*NodeAt(facts.subgraph, at).second); };
  std::span<const int> operators(&found->second.second, 1);
  if (node->delegate != nullptr) {
    facts.delegate = type_at(index);
    facts.is_hooked = IsWrapper(reinterpret_cast<void*>(NodeAt(subgraph, index).second->init));
    operators = node->partition->operators->items();
  }
  for (const int one : operators)
    facts.operators.push_back({static_cast<std::uint32_t>(one), type_at(one)});
  return facts;
}

}  // namespace opline::litert
