#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/tensor_type.h"
#include "kit/hook/run.h"
#include "runtimes/litert/abi/interpreter.h"

namespace opline::litert {

std::optional<Shape> ShapeOf(const LiveTensor& tensor);

// Whether the function is the hook's own.
bool IsWrapper(const void* function);

// What a node executes. It stays the same when LiteRT takes its delegates off and applies them
// anew.
struct NodeFacts {
  struct Operator {
    std::uint32_t index;
    std::string type;
    auto operator<=>(const Operator&) const = default;
  };
  auto operator<=>(const NodeFacts&) const = default;

  std::uint32_t subgraph = 0;
  std::string delegate{};  // Empty for an operator that runs alone.
  bool is_hooked = false;  // We saw the partition being made.
  std::vector<Operator> operators{};
};

// The subgraphs of one of LiteRT's interpreters. LiteRT shows them only to delegates.
class Interpreter {
 public:
  // While it lives, the delegates that the calling thread applies are this interpreter's.
  class [[nodiscard]] Loading {
   public:
    explicit Loading(Interpreter& interpreter) : assigned_(loading_, &interpreter) {}

   private:
    hook::Assigned<Interpreter*> assigned_;
  };

  // Gives what a node is to call instead of its kernel, or null.
  using WrapKernel = void* (*)(void* invoke);

  Interpreter(std::size_t subgraph_count, WrapKernel wrap)
      : subgraph_count_(subgraph_count), wrap_(wrap) {}

  static bool IsOneLoading() { return loading_ != nullptr; }
  // A delegate that takes no operator, and only looks.
  static Delegate* Onlooker();
  // Any delegate of ours or of XNNPACK's is being applied to the context.
  static void NoteDelegate(Context* context);

  // False until a delegate has shown structs that are laid out as we expect.
  bool is_known() const { return !subgraphs_.empty(); }
  std::optional<std::uint32_t> SubgraphOf(const Context* context) const;
  int threads() const { return subgraphs_.front().context->threads; }
  bool has_own_profiler() const { return subgraphs_.front().context->profiler != nullptr; }
  // By their positions in the file, and then the interpreter's own. Allocating may move them.
  std::span<const LiveTensor> TensorsOf(std::uint32_t subgraph) const;

  // Wraps the kernels of all nodes, if delegates have been applied since it last did.
  void KeepWrapped();
  // The same, if the subgraph's nodes have changed in any other way.
  void CheckPlan(std::uint32_t subgraph);
  // It goes up whenever nodes may have moved.
  std::uint64_t version() const { return version_; }
  // The nodes whose kernels could not be wrapped.
  std::size_t hidden_nodes() const { return hidden_nodes_; }
  std::optional<NodeFacts> FactsOf(const LiveNode* node) const;

 private:
  struct Planned {
    int index;
    const LiveNode* node;
    int (*invoke)(Context*, LiveNode*);
  };
  struct Subgraph {
    Context* context;
    std::vector<Planned> plan{};
  };

  void Adopt(Context* shown);
  void WrapAll();
  std::pair<LiveNode*, Registration*> NodeAt(std::uint32_t subgraph, int index) const;

  static inline constinit thread_local Interpreter* loading_ = nullptr;

  std::size_t subgraph_count_;
  WrapKernel wrap_;
  Context functions_{};
  std::vector<Subgraph> subgraphs_;
  std::unordered_map<const LiveNode*, std::pair<std::uint32_t, int>> places_;
  std::uint64_t delegates_seen_ = 0;
  std::uint64_t version_ = 0;
  std::size_t hidden_nodes_ = 0;
};

}  // namespace opline::litert
