#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "runtimes/pytorch/hook/model.h"
#include "runtimes/pytorch/hook/plans.h"

namespace opline::pytorch {

struct WatchedModel {
  WatchedModel(const char* name, const char* version, std::vector<std::string> parameter_names,
               bool with_operators)
      : model(name, version, std::move(parameter_names), with_operators),
        sees_operators(with_operators) {}

  Model model;
  Plans plans;
  const bool sees_operators;
  Module* root = nullptr;
  const void* key = nullptr;  // The Python object that it is known by.
  bool is_graph = false;      // A compiled function that no module called.
  std::atomic<bool> has_compiled = false;
};

// Turns one thread's calls of modules and operators into runs and steps.
class Recorder {
 public:
  static Recorder& OfThisThread();
  // Null unless the thread has recorded something.
  static Recorder* IfAny();
  // Returns what is missing for that, if anything.
  static std::string ListenToOperators();

  // Null outside a run.
  WatchedModel* watched() const { return watched_.get(); }
  Module* module() const { return frames_.empty() ? nullptr : frames_.back().module; }
  bool is_in_backward_pass() const { return backward_depth_ > 0; }
  // Notices when the run begins to trace its model. It then has no more steps, and is not counted.
  bool IsTracing();

  void BeginRun(std::shared_ptr<WatchedModel> watched, const Arguments& arguments, bool trains);
  void EndRun(bool succeeded);
  void EnterModule(Module& module);
  void LeaveModule();
  // `identity` tells its end from that of another. `record` is null unless it has shapes.
  void BeginOperator(const void* identity, std::string_view type, const Record* record);
  void EndOperator(const void* identity, const Record* record);

  void BeginBackward() { ++backward_depth_; }
  void EndBackward(bool succeeded);
  void BeginNode(const Record& record);
  void EndNode(const Record& record);

 private:
  struct OpenOperator {
    const void* identity = nullptr;
    Site* site = nullptr;
    Variant* variant = nullptr;
    opline_id step = 0;
    SeenTensors inputs{};
    Shape kernel_size{};
  };
  struct Frame {
    Module* module;
    opline_id step;
    std::size_t first_turn;
    std::unique_ptr<OpenOperator> interrupted{};  // An operator can call a module.
  };
  // The forward operator that made a node of the backward pass.
  struct Origin {
    std::uint64_t node = UINT64_MAX;
    Site* site = nullptr;
    std::shared_ptr<WatchedModel> watched{};
  };

  opline_id ChooseStep(Site& site, const Record* record);
  void LeavePlan();
  void Listen();
  void ClaimNewNodes(Site* site);

  std::shared_ptr<WatchedModel> watched_;
  std::vector<Frame> frames_;
  std::vector<std::uint32_t> turns_;
  OpenOperator open_;
  bool is_tracing_ = false;

  Plans::Choice choice_;
  std::size_t planned_ = 0;  // How far the plan has been followed.
  Plan seen_;
  SeenTensors outputs_;
  std::string key_;

  bool has_gradients_ = false;
  std::uint64_t next_node_ = 0;
  std::vector<Origin> origins_;  // A ring, by the number of the node.
  int backward_depth_ = 0;
  std::size_t frames_of_backward_ = 0;
  Site* last_origin_ = nullptr;
  std::vector<std::pair<const Record*, opline_id>> nodes_;
};

// For as long as the autograd engine works for this thread.
class BackwardPass {
 public:
  BackwardPass();
  BackwardPass(const BackwardPass&) = delete;
  ~BackwardPass();

  bool succeeded = false;

 private:
  Recorder* recorder_;
};

}  // namespace opline::pytorch
