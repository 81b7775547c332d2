#include "runtimes/onert/hook/session.h"

#include "kit/hook/environment.h"
#include "kit/hook/lock.h"
#include "kit/hook/symbols.h"
#include "runtimes/onert/abi/api.h"

namespace opline::onert {

Executor::Executor(opline_id model, const Core& core,
                   const std::map<std::uint32_t, std::string>& types,
                   std::optional<std::uint32_t> subgraph)
    : model_(model),
      core_(core),
      subgraph_(subgraph),
      operations_(types.empty() ? 0 : types.rbegin()->first + 1),
      steps_(2 * operations_.size()) {
  for (const auto& [index, type] : types) operations_[index].type = type;
}

opline_id Executor::Describe(Pass pass, std::uint32_t place, std::uint32_t index,
                             const void* backend) {
  auto& [type, layer] = operations_[index];
  // As in ONE's own traces.
  const std::string name = "@" + std::to_string(index) + " " + type;
  const std::string backend_name = NameOfBackend(backend);
  opline_step_info step{.size = sizeof(step),
                        .name = name.c_str(),
                        .type = type.c_str(),
                        .backend = backend_name.c_str()};
  if (OnlyLaunches(backend_name) && !hook::IsEnabled("opencl"))
    step.flags = OPLINE_STEP_LAUNCH_ONLY;
  // A layer's cost is that of its forward pass.
  const opline_cost unknown{sizeof(unknown), -1, -1, -1};
  if (pass == Pass::kBackward || IsLoss(type)) step.cost = &unknown;
  if (IsAddedOperation(type)) {
    step.flags |= OPLINE_STEP_INSERTED;
    return opline_add_step(model_, &step);
  }
  const opline_layer_info info{.size = sizeof(info),
                               .name = name.c_str(),
                               .type = type.c_str(),
                               .index = index,
                               .subgraph = subgraph_.value_or(core_.SubgraphAt(place))};
  if (layer == 0) layer = opline_add_layer(model_, &info);
  step.layers = &layer;
  step.layer_count = 1;
  return opline_add_step(model_, &step);
}

Session::Session(const Core& core, std::span<const hook::ModelLayers> files, std::string version)
    : core_(core),
      version_(std::move(version)),
      model_(opline_add_model(files.empty() ? "model" : files.front().name.c_str(), "onert",
                              version_.c_str())),
      has_several_files_(files.size() > 1) {
  if (!core.problem.empty()) GiveUpSteps(core.problem);
  if (has_several_files_) {
    opline_warn(model_,
                "this package has several models, so its operations are not linked to their files, "
                "and their subgraphs are numbered in the order in which they first ran");
  } else if (!files.empty() && core.problem.empty()) {
    files.front().AttachTo(model_);
    input_names_ = files.front().input_names;
  }
}

std::string Session::NameOfInput(std::size_t position) const {
  return position < input_names_.size() ? input_names_[position]
                                        : "input" + std::to_string(position);
}

Executor* Session::ExecutorAt(const void* address, Pass pass) {
  if (has_given_up_) return nullptr;
  if (const hook::Lock<Session> lock; executors_.contains(address)) return &executors_.at(address);
  const auto types = core_.OperationsOf(address, pass != Pass::kInference);
  if (!types) {
    GiveUpSteps("its operations could not be read");
    return nullptr;
  }
  const hook::Lock<Session> lock;
  std::optional<std::uint32_t> subgraph;
  if (has_several_files_) subgraph = executors_.size();
  return &executors_.try_emplace(address, model_, core_, *types, subgraph).first->second;
}

void Session::GiveUpSteps(std::string_view problem) {
  if (!has_given_up_.exchange(true))
    hook::WarnOfUnknownVersion(model_, "ONE", version_, problem, "its runs have no steps");
}

}  // namespace opline::onert
