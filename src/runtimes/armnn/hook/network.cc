#include "runtimes/armnn/hook/network.h"

#include "kit/hook/classes.h"
#include "kit/hook/environment.h"
#include "runtimes/armnn/abi/layers.h"

namespace opline::armnn {
namespace {

opline_id AddCopy(opline_id model, const char* name, const char* type) {
  const opline_step_info info{
      .size = sizeof(info), .name = name, .type = type, .flags = OPLINE_STEP_INSERTED};
  return opline_add_step(model, &info);
}

std::string BackendOf(const void* factory) {
  const std::string name = hook::ClassOf(factory);
  std::string_view type = hook::Unqualified(name);
  RemoveSuffix(type, "WorkloadFactory");
  const std::string_view known = TakeBackend(type);
  return std::string(known.empty() ? type : known);
}

}  // namespace

Network::Network(const hook::ModelLayers* source, const std::string& version)
    : model_(opline_add_model(source != nullptr ? source->name.c_str() : "network", "ArmNN",
                              version.c_str())),
      copy_inputs_(AddCopy(model_, "copy inputs", "CopyInputs")),
      copy_outputs_(AddCopy(model_, "copy outputs", "CopyOutputs")) {
  if (source != nullptr) source->AttachTo(model_);
}

void Network::AddWorkload(const void* workload, const void* layer, const void* factory,
                          const LayerApi& api, TensorReader& tensors) {
  const char* name = api.name(layer);
  const std::string type = TypeOfLayer(layer), backend = BackendOf(factory);
  const std::string workload_class(hook::Unqualified(hook::ClassOf(workload)));
  const std::vector<hook::NamedTensor> inputs = tensors.InputsOf(layer);
  const std::vector<hook::NamedTensor> outputs = tensors.OutputsOf(layer, type == "Constant");
  const std::vector<opline_tensor> in = hook::ViewsOf(inputs), out = hook::ViewsOf(outputs);
  const bool is_added = IsAddedLayer(type, name);
  opline_step_info step{.size = sizeof(step),
                        .name = name,
                        .type = is_added ? type.c_str() : workload_class.c_str(),
                        .backend = backend.c_str(),
                        .flags = is_added ? std::uint32_t{OPLINE_STEP_INSERTED} : 0,
                        .inputs = in.data(),
                        .input_count = in.size(),
                        .outputs = out.data(),
                        .output_count = out.size()};
  if (OnlyLaunches(backend) && !hook::IsEnabled("opencl")) step.flags |= OPLINE_STEP_LAUNCH_ONLY;
  opline_id id = 0;
  if (!is_added) {
    const opline_layer_info info{.size = sizeof(info),
                                 .name = name,
                                 .type = type.c_str(),
                                 .index = layers_++,
                                 .inputs = in.data(),
                                 .input_count = in.size(),
                                 .outputs = out.data(),
                                 .output_count = out.size(),
                                 .weight_inputs = hook::WeightsAmong(inputs)};
    id = opline_add_layer(model_, &info);
    step.layers = &id;
    step.layer_count = 1;
  }
  positions_[workload] = workloads_.size();
  workloads_.push_back({workload, opline_add_step(model_, &step)});
}

// The workloads that copy inputs and outputs are made anew for each run.
opline_id Inference::FindOutOfTurn(const void* workload) {
  const auto found = network_.positions_.find(workload);
  if (found == network_.positions_.end())
    return next_ < network_.workloads_.size() ? network_.copy_inputs_ : network_.copy_outputs_;
  next_ = found->second + 1;
  return network_.workloads_[found->second].step;
}

}  // namespace opline::armnn
