#include "runtimes/nvtx/hook/engines.h"

#include "kit/hook/lock.h"

namespace opline::nvtx {
namespace {

struct Engines : std::map<std::string, Engine, std::less<>> {};

}  // namespace

Engine& Engine::BeginningWith(std::string_view first_layer) {
  const hook::Shared<Engines> engines;
  if (const auto found = engines->find(first_layer); found != engines->end()) return found->second;
  Engine& engine = (*engines)[std::string(first_layer)];
  engine.model_ = opline_add_model("engine", "TensorRT", "");
  opline_set_property(engine.model_, "timer", "NVTX ranges");
  return engine;
}

opline_id Engine::StepNamed(std::string_view name) {
  const hook::Lock<Engines> lock;
  if (const auto found = steps_.find(name); found != steps_.end()) return found->second;
  const std::string own(name);
  const opline_step_info step{.size = sizeof(step),
                              .name = own.c_str(),
                              .backend = "TensorRT",
                              .flags = OPLINE_STEP_LAUNCH_ONLY};
  return steps_[own] = opline_add_step(model_, &step);
}

}  // namespace opline::nvtx
