#pragma once

#include <opline/opline.h>

#include <atomic>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/units.h"
#include "kit/hook/memory_ledger.h"
#include "runtimes/onnxruntime/abi/trace/trace.h"
#include "runtimes/onnxruntime/hook/live_graph.h"
#include "runtimes/onnxruntime/hook/runtime.h"
#include "runtimes/onnxruntime/hook/shape_reading.h"
#include "runtimes/onnxruntime/hook/step_table.h"

namespace opline::onnxruntime {

// A step as one run showed it.
struct SeenStep {
  opline_id id;
  TraceNode node;  // Without types if the step did not run.
  Nanos time;
};

// The steps of one InferenceSession, which any number of threads may run. When the first is about
// to run, they are all read from the session and described, with the graph that they make.
class SessionSteps {
 public:
  struct Options {
    opline_id model = 0;  // 0 records nothing.
    // Of the model as written. Without it, no graph is attached.
    std::string onnx_header{};
    // Nothing comes between one step of a graph and the next.
    bool runs_back_to_back = true;
  };
  struct Identity {
    opline_id id;
    // The next step of its graph follows at once, so one reading of the clock serves both.
    bool is_chained;
  };

  SessionSteps(Runtime& runtime, Options options);
  SessionSteps(const SessionSteps&) = delete;
  ~SessionSteps();

  opline_id model() const { return options_.model; }
  bool has_run() const { return has_run_; }
  // Why the steps have no types, if the graph could not be read.
  std::string failure() const;
  std::set<std::string> backends() const;
  bool runs_only_on_cpu() const { return backends() == std::set<std::string>{"CPU"}; }

  // Reads the graph if need be. The id is 0 if memory ran out.
  Identity Identify(Execution execution) noexcept;

  // ---- Steps on threads other than the caller's, as in parallel mode and RunAsync. ----

  // Counts such a run in or out. A first step cannot tell whose it is, so two sessions must not be
  // about to take theirs: while one is, another waits for it, briefly.
  void BeginRunElsewhere();
  void EndRunElsewhere();
  // Null if the step is of no session that is recorded.
  static SessionSteps* OwnerOf(Execution execution) noexcept;
  // Called when one of its steps comes up on a thread with no Watch. It may leave one there.
  std::function<void()> on_other_thread;

  // ---- Shapes. ----

  std::int64_t count() const { return count_; }
  // It has an operator such as NonZero.
  bool has_shapes_by_values() const { return has_shapes_by_values_; }
  // Steps on other threads write to the one reading that `is_shared`. Null if that is taken.
  std::unique_ptr<ShapeReading> BeginReading(bool is_shared);
  void EndReading(std::unique_ptr<ShapeReading> reading) noexcept;
  bool has_shared_reading() const { return shared_reading_ != nullptr; }
  // Before a step, and with its time after it. A null reading stands for the shared one.
  void ReadArguments(ShapeReading* reading, Execution execution, std::optional<Nanos> time,
                     hook::MemoryLedger* ledger = nullptr) noexcept;
  std::vector<SeenStep> StepsIn(ShapeReading& reading);
  // For the run that this thread has just ended.
  void RecordShapes(ShapeReading& reading, std::uint64_t inputs);
  const hook::ShapePatterns& patterns() const { return patterns_; }

  // ---- A table for each run in progress, kept for later ones. ----

  StepTable TakeTable();
  void ReturnTable(StepTable table) noexcept;

 private:
  struct Argument {
    std::size_t position;  // Among the node's.
    ValueType packed;      // For a weight that the kernel has taken out of the frame.
  };
  struct Step {
    opline_id id;
    TraceNode node;
    std::vector<Argument> arguments{};  // Inputs, then outputs.
    std::size_t input_count = 0;
    std::size_t first_type = 0;  // In a ShapeReading.
    std::size_t number = 0;
    std::optional<bool> is_chained{};  // Known once it has run.
  };
  // The steps of one SessionState or, where that cannot be read, a single one.
  struct Part {
    std::unordered_map<std::size_t, Step> steps;  // By the index of the node.
    std::size_t yet_to_run = 0;
    bool is_on_cpu = true;
  };
  using Parts = std::unordered_map<Address, Part>;

  static void AddParts(const LiveGraph& graph, Parts& parts);
  void Learn(Execution execution);
  void Describe(const Parts& parts, const LiveGraph* whole_graph) const;
  // These three need the lock.
  bool Adopt(Parts& parts);
  std::pair<Part*, Step*> Find(Execution execution);
  void MakeRoomIn(ShapeReading& reading) const;

  Runtime& runtime_;
  const Options options_;
  std::atomic<bool> has_run_ = false;
  std::atomic<std::int64_t> count_ = 0;
  std::atomic<bool> has_shapes_by_values_ = false;
  std::atomic<ShapeReading*> shared_reading_ = nullptr;  // It changes only under the lock.
  hook::ShapePatterns patterns_;

  // The rest is guarded by the lock of all sessions. A step's arguments never change.
  Parts parts_;
  Address main_state_ = 0;
  bool is_whole_ = false;  // Every step is among the parts.
  std::string failure_;
  std::optional<FrameLayout> frame_;
  std::size_t step_count_ = 0;
  std::size_t argument_count_ = 0;
  std::vector<std::unique_ptr<ShapeReading>> idle_readings_;
  int runs_elsewhere_ = 0;
  std::vector<StepTable> idle_tables_;
};

}  // namespace opline::onnxruntime
