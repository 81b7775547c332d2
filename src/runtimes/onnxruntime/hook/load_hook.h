#pragma once

#include "kit/hook/load_timer.h"
#include "kit/hook/virtual_table.h"
#include "runtimes/onnxruntime/hook/patch.h"

namespace opline::onnxruntime {

// Lives while the calling thread creates a session.
class [[nodiscard]] SessionLoad {
 public:
  SessionLoad();
  SessionLoad(const SessionLoad&) = delete;
  ~SessionLoad();

  const hook::LoadTimer& Finish();

 private:
  friend struct LoadSteps;

  hook::LoadTimer timer_;
  bool is_in_step_ = false;  // A pass calls itself for each subgraph.
};

// Tell the current SessionLoad of each pass of the optimizer, and of each weight that is packed.
Patches PatchesForLoading(const hook::VirtualTables& tables);

}  // namespace opline::onnxruntime
