#pragma once

#include <opline/opline.h>

#include <atomic>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtimes/pytorch/hook/values.h"

namespace opline::pytorch {

struct Module;

// The step for one set of an operator's inputs.
struct Variant {
  opline_id step = 0;
  std::optional<std::string> outputs{};  // Their forms, once it has run.
  bool has_varying_outputs = false;
};

// A place in a module's code that calls an operator or a kernel: its third `add`, say.
struct Site {
  const Module* module;
  std::string type;  // "aten::add"
  std::string name;  // "layers.0/add_2"
  std::vector<opline_id> layers{};
  bool is_inserted = false;  // It only prepares their operands.
  const char* backend = "";
  // How `NextSite` finds it. Only an exported graph calls another module's sites.
  const Module* caller = nullptr;
  std::uint32_t slot = 0, turn = 0;
  std::unordered_map<std::string, Variant> variants{};  // By the forms of the inputs.
  opline_id without_shapes = 0;
  std::map<std::string, opline_id, std::less<>> backward{};  // By the name of the node.
};

// Only the result shows whether `reshape`, `contiguous` or `to` had to copy.
bool IsView(const Site& site, const SeenTensors& inputs, const SeenTensors& outputs);

// A module at one place in its model's tree, or a compiled or exported graph that one calls.
struct Module {
  struct Calls {
    std::string type;
    std::vector<Site*> sites{};  // In the order of the calls.
  };

  std::string path;
  std::string class_name;
  std::string source;
  bool is_compiled = false;  // Then its sites have the layers that are declared for them, or none.
  opline_id own_step = 0;
  std::vector<Calls> calls{};
  std::unordered_map<const void*, Module*> callees{};
};

// All that is described of one outermost module. It only grows, so pointers into it stay valid. Any
// thread may call it.
class Model {
 public:
  // Without `sees_operators`, a module's own step holds its operators' time too.
  Model(const char* name, const char* version, std::vector<std::string> parameter_names,
        bool sees_operators);
  Model(const Model&) = delete;
  ~Model();

  opline_id id() const { return id_; }
  // Of the argument at that position of `forward`.
  std::string ParameterName(std::size_t position) const;
  void NoteThreads(int threads);

  void AddWeight(const SeenTensor& tensor, const char* name);
  Module& AddModule(const char* path, const char* class_name, const char* source);
  Module& AddGraph(const Module& caller, bool is_compiled);
  opline_id AddLayer(const Module& module, const char* type);
  void DeclareSite(Module& graph, const char* type, std::span<const opline_id> layers,
                   bool is_inserted);
  // The graph's next operator of this type is one of `owner`'s.
  void DeclareOperator(Module& graph, const char* type, const Module& owner);

  // These remember which Python object is which module. A null caller stands for the run.
  Module* FindCallee(Module* caller, const void* object);
  void AddCallee(Module* caller, const void* object, Module& callee);
  void ForgetCallees();
  // It changes whenever any model's callees may have become stale.
  static std::uint64_t generation() { return generation_.load(std::memory_order_relaxed); }

  // For time that is spent in the module's own code.
  opline_id OwnStep(Module& module, bool& is_new);
  // `turns[first...]` count how often this call of the module has called each type so far.
  Site& NextSite(Module& module, std::string_view type, std::vector<std::uint32_t>& turns,
                 std::size_t first);
  opline_id StepWithoutShapes(Site& site);
  opline_id BackwardStep(Site* site, std::string_view node);
  // Null once there are too many. `key` is a buffer.
  Variant* FindVariant(Site& site, const SeenTensors& inputs, std::string& key);
  void NoteOutputs(Site& site, Variant& variant, const SeenTensors& inputs,
                   const SeenTensors& outputs, const Shape& kernel_size, std::string& key);
  // Addresses are used again, so edges are followed only within a run.
  void ForgetResults();

 private:
  struct Named {
    std::string name;
    TensorForm form;
  };

  static Module::Calls& CallsOf(Module& module, std::string_view type);
  Site& AddSite(Module& caller, Module::Calls& calls, const Module& owner);
  opline_id Describe(const Module& module, const std::string& name, const char* type,
                     opline_layer_info layer);
  void DescribeLayer(Site& site, const SeenTensors& inputs, const SeenTensors& outputs,
                     const Shape& kernel_size);
  void EnsureLayer(Site& site);
  static opline_step_info StepOf(const Site& site);

  static inline constinit std::atomic<std::uint64_t> generation_ = 1;

  opline_id id_;
  std::vector<std::string> parameter_names_;
  bool sees_operators_;
  int threads_ = 0;
  std::uint32_t layers_ = 0;
  std::size_t variants_ = 0;
  std::map<std::string, Module> modules_;
  std::deque<Module> graphs_;
  std::deque<Site> sites_;
  Module outside_;
  Site nowhere_{&outside_, "", ""};
  std::map<std::string, std::uint32_t> uses_of_names_;
  std::unordered_map<const void*, Named> weights_;
  std::unordered_map<const void*, Named> results_;
};

}  // namespace opline::pytorch
