#include "runtimes/opencv/hook/network.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "kit/hook/environment.h"

namespace opline::opencv {
namespace {

opline_id AddCopy(opline_id model, const char* name, const char* type) {
  const opline_step_info info{
      .size = sizeof(info), .name = name, .type = type, .flags = OPLINE_STEP_INSERTED};
  return opline_add_step(model, &info);
}

}  // namespace

// Its name is "onnx_node!NODE" or, for a node without one, "onnx_node_output_0!TENSOR". Each of the
// graph's outputs gets an Identity of its own name.
opline_id AddLayerOfModel(opline_id model, std::uint32_t index, std::string_view name,
                          const char* type) {
  const bool is_of_node = name.starts_with("onnx_node") && Contains(name, "!");
  const bool names_tensor =
      is_of_node ? !name.starts_with("onnx_node!") : std::string_view(type) == "Identity";
  const std::string plain(is_of_node ? name.substr(name.find('!') + 1) : name);
  const opline_attribute mark{"named_after", "output"};
  const opline_layer_info info{.size = sizeof(info),
                               .name = plain.c_str(),
                               .type = type,
                               .index = index,
                               .attributes = &mark,
                               .attribute_count = names_tensor ? 1U : 0};
  return opline_add_layer(model, &info);
}

opline_id AddModel(const Source& source, const char* version) {
  const opline_id model = opline_add_model(source.name.c_str(), "OpenCV DNN", version);
  if (!source.onnx.empty())
    opline_attach_graph(model, OPLINE_GRAPH_ORIGINAL, "onnx", source.onnx.data(),
                        source.onnx.size());
  return model;
}

Network::Network(const Api& api, const Net& net, const Source& source, const std::string& version,
                 bool wants_opencl)
    : wants_opencl_(wants_opencl) {
  const Vector<String> names = api.layer_names(&net);
  for (std::size_t id = 0; id <= names.items().size(); ++id) {
    entries_.push_back({api.layer(&net, static_cast<int>(id)).get(),
                        id == 0 ? "" : std::string(names.items()[id - 1].view())});
    ids_[entries_.back().instance] = id;
  }
  model_ = AddModel(source, version.c_str());
  for (std::size_t id = 1; id < entries_.size(); ++id) {
    Entry& entry = entries_[id];
    entry.layer = AddLayerOfModel(model_, static_cast<std::uint32_t>(id - 1), entry.name,
                                  entry.instance->type.text);
    const auto inputs = api.layer_inputs(&net, static_cast<int>(id));
    for (const std::shared_ptr<Layer>& input : inputs.items()) {
      const std::size_t from = ids_[input.get()];
      entry.last_input = std::max(entry.last_input.value_or(0), from);
      opline_add_edge(entries_[from].layer, entry.layer);
    }
  }
  write_inputs_ = entries_.front().step = AddCopy(model_, "write inputs", "CopyInputs");
  read_outputs_ = AddCopy(model_, "read outputs", "CopyOutputs");
}

std::vector<const Layer*> Network::layers() const {
  std::vector<const Layer*> instances;
  for (const Entry& entry : entries_) instances.push_back(entry.instance);
  return instances;
}

void Network::BeginRun(std::span<const String> outputs) {
  // OpenCV runs every layer up to the last one that is asked for.
  last_wanted_ = outputs.empty() ? entries_.size() - 1 : 0;
  for (const String& output : outputs) {
    const auto found =
        std::find_if(entries_.rbegin(), entries_.rend() - 1,
                     [&](const Entry& entry) { return entry.name == output.view(); });
    const auto id = static_cast<std::size_t>(entries_.rend() - found - 1);
    last_wanted_ = std::max(last_wanted_, id == 0 ? entries_.size() - 1 : id);
  }
  for (Entry& entry : entries_) entry.ran = false;
  // Until a run has shown which is the last layer, any of the last few may be: the rest are fused.
  constexpr std::size_t kLongestFusion = 4;
  last_to_run_.try_emplace(last_wanted_, last_wanted_ - std::min(last_wanted_, kLongestFusion));
  opline_run_begin(model_, 0, 0);
  if (wants_opencl_) opline_step_begin(copying_ = write_inputs_);
}

void Network::EndRun(bool succeeded) {
  if (copying_ != 0) opline_step_end(std::exchange(copying_, 0));
  if (!succeeded) return opline_run_fail(model_);
  opline_run_end(model_);
  last_to_run_[last_wanted_] = last_run_;
  FindFusedLayers();
}

opline_id Network::BeginStep(const Layer& layer) {
  const auto found = ids_.find(&layer);
  if (found == ids_.end()) return 0;
  if (copying_ != 0) opline_step_end(std::exchange(copying_, 0));
  last_run_ = found->second;
  Entry& entry = entries_[last_run_];
  entry.ran = true;
  if (entry.fused_into) Unfuse(entry);
  if (entry.step == 0) DescribeStep(entry);
  opline_step_begin(entry.step);
  return entry.step;
}

void Network::EndStep(opline_id step) {
  opline_step_end(step);
  // After the last layer, the host waits for all that is queued and copies the outputs back.
  if (entries_[last_run_].instance->is_on_opencl() && last_run_ >= last_to_run_[last_wanted_])
    opline_step_begin(copying_ = read_outputs_);
}

void Network::DescribeStep(Entry& entry) {
  std::vector<opline_id> layers = entry.fused;
  layers.insert(layers.begin(), entry.layer);
  const bool on_opencl = entry.instance->is_on_opencl();
  const opline_step_info info{.size = sizeof(info),
                              .name = entry.name.c_str(),
                              .type = entry.instance->type.text,
                              .backend = on_opencl ? "OpenCL" : "CPU",
                              .layers = layers.data(),
                              .layer_count = layers.size(),
                              .flags = on_opencl && !hook::IsEnabled("opencl")
                                           ? std::uint32_t{OPLINE_STEP_LAUNCH_ONLY}
                                           : 0};
  if (entry.step == 0) entry.step = opline_new_id();
  opline_update_step(model_, entry.step, &info);
}

// OpenCV undoes a fusion when the program asks for a tensor in the middle of it.
void Network::Unfuse(Entry& entry) {
  Entry& owner = entries_[*entry.fused_into];
  const auto first = std::find(owner.fused.begin(), owner.fused.end(), entry.layer);
  for (Entry& later : entries_) {
    if (std::find(first, owner.fused.end(), later.layer) != owner.fused.end())
      later.fused_into.reset();
  }
  owner.fused.erase(first, owner.fused.end());
  DescribeStep(owner);
}

// A layer that was due and did not run was taken over by its latest input. Only a concatenation
// needs no work at all: its inputs are written in place.
void Network::FindFusedLayers() {
  for (std::size_t id = 1; id <= last_wanted_; ++id) {
    Entry& entry = entries_[id];
    if (entry.step != 0 || entry.fused_into || !entry.last_input ||
        entry.instance->type.view().starts_with("Concat"))
      continue;
    std::size_t owner = *entry.last_input;
    owner = entries_[owner].fused_into.value_or(owner);
    if (owner == 0 || !entries_[owner].ran) continue;
    entry.fused_into = owner;
    entries_[owner].fused.push_back(entry.layer);
    DescribeStep(entries_[owner]);
  }
}

}  // namespace opline::opencv
