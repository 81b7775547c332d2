#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "kit/hook/memory_ledger.h"
#include "kit/hook/step_shapes.h"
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
  hook::ShapePatterns patterns;
  hook::SizeClasses sizes;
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
  // Returns what is missing for that, if anything.
  static std::string ListenToOperators();

  // Null outside a run.
  WatchedModel* watched() const { return watched_.get(); }
  Module* module() const { return frames_.empty() ? nullptr : frames_.back().module; }
  // Null unless the memory of this run is followed.
  hook::MemoryLedger* ledger() const { return ledger_.get(); }
  bool is_in_backward_pass() const { return backward_depth_ > 0; }
  // Notices when the run begins to trace its model. It then has no more steps, and is not counted.
  bool IsTracing();

  void BeginRun(std::shared_ptr<WatchedModel> watched, const Arguments& arguments, bool trains);
  void EndRun(bool succeeded);
  void EnterModule(Module& module) { Enter(module, OwnStep(module)); }
  // Another module has taken one's place, perhaps with other shapes.
  void DoubtPlan() { choice_.plan.reset(); }
  // These two do nothing, and return false, unless the call is one that they expect.
  bool EnterKnownCallee(const void* object);
  bool BeginPlannedOperator(const void* identity, std::string_view type);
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
    bool has_inputs = false;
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
  // Spares a call of a module the model's lock and table.
  struct RecentCall {
    const void* object = nullptr;
    const Module* caller = nullptr;
    Module* callee = nullptr;
    opline_id step = 0;
    std::uint64_t generation = 0;
  };

  RecentCall& RecentCallOf(const void* object);
  opline_id OwnStep(Module& module);
  void Enter(Module& module, opline_id step);
  void BeginStep(opline_id step) {
    if (ledger_) ledger_->BeginStep(step);
    opline_step_begin(step);
  }
  void EndStep(opline_id step) {
    opline_step_end(step);
    if (ledger_) ledger_->EndStep();
  }
  void OpenStep(const void* identity, opline_id step);
  opline_id ChooseStep(Site& site, const Record* record);
  void LeavePlan();
  void NoteShapesOfThisRun();
  void Listen();
  void ClaimNewNodes(Site* site) {
    if (has_gradients_) ClaimNodes(site);
  }
  void ClaimNodes(Site* site);

  Thread& thread_ = g_thread;
  std::shared_ptr<WatchedModel> watched_;
  std::vector<Frame> frames_;
  std::vector<std::uint32_t> turns_;
  OpenOperator open_;
  bool is_tracing_ = false;
  std::unique_ptr<hook::MemoryLedger> ledger_;

  Plans::Choice choice_;
  std::size_t planned_ = 0;  // How far the plan has been followed.
  Nanos began_{};
  Plan seen_;
  SeenTensors outputs_;
  hook::StepShapes shapes_;
  std::string key_;
  std::array<RecentCall, 509> recent_calls_{};

  bool has_gradients_ = false;
  std::uint64_t next_node_ = 0;
  std::vector<Origin> origins_;  // A ring, by the number of the node.
  int backward_depth_ = 0;
  std::size_t frames_of_backward_ = 0;
  Site* last_origin_ = nullptr;
  std::vector<std::pair<const Record*, opline_id>> nodes_;
};

// A step for as long as it lives, if the thread is in a run.
class TimedKernel {
 public:
  explicit TimedKernel(std::string_view name)
      : recorder_(g_thread.listening != Listening::kNothing ? g_thread.recorder : nullptr) {
    if (recorder_ != nullptr && !recorder_->BeginPlannedOperator(this, name))
      recorder_->BeginOperator(this, name, nullptr);
  }
  TimedKernel(const TimedKernel&) = delete;
  ~TimedKernel() {
    if (recorder_ != nullptr) recorder_->EndOperator(this, nullptr);
  }

 private:
  Recorder* recorder_;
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
