#pragma once

#include <opline/opline.h>

#include <atomic>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "kit/hook/input_shapes.h"
#include "kit/hook/xnnpack_clock.h"
#include "models/pte/reader.h"
#include "runtimes/executorch/abi/api.h"

namespace opline::executorch {

// One copy of the runtime's library.
struct Core {
  std::string version;
  GetValue* get_input = nullptr;
};

// A method of a program, as the recording describes it. All its instances share one, which is never
// freed.
class HookedModel {
 public:
  struct Instruction {
    opline_id step = 0;
    // For a partition of XNNPACK's: its readings once they are known, or else the step that stands
    // for all its operations once that is given up.
    std::atomic<const hook::XnnpackPlan*> plan = nullptr;
    std::atomic<opline_id> whole = 0;
    std::atomic<int> strays = 0;  // How often its readings were not as planned.
    bool is_xnnpack = false;
  };

  // `method` has just been initialized.
  HookedModel(const std::string& file, const Graph& graph, const Core& core, const void* method);

  hook::GivenInputs InputsOf(const void* method) const;
  // The same name gives the same step.
  opline_id OperationStep(std::size_t instruction, std::string_view name, std::size_t count);

  opline_id id = 0;
  std::deque<Instruction> instructions;
  std::atomic<bool> has_run = false;

 private:
  struct DynamicInput {
    std::string name;
    std::size_t position;
  };

  void DescribeLayer(const Graph& graph, const Node& layer);
  void DescribeInputs(const Graph& graph, const void* method);

  GetValue* get_input_;
  opline_id fixed_inputs_ = 0;
  std::vector<DynamicInput> inputs_;  // All of them, if the size of any may change.
  std::map<std::string, opline_id> operations_;
};

}  // namespace opline::executorch
