#include "runtimes/pytorch/hook/model.h"

#include <algorithm>

#include "kit/hook/lock.h"
#include "kit/hook/tensors.h"
#include "runtimes/pytorch/abi/names.h"

namespace opline::pytorch {
namespace {

using Lock = hook::Lock<Model>;

// A server's memory must not grow without end. Past these, shapes are recorded with each run.
constexpr std::size_t kMostVariantsOfSite = 4, kMostVariants = 1 << 16;
// A long loop in one `forward` gets no more rows than this for one type of operator.
constexpr std::size_t kMostTurns = 256;

constexpr opline_cost kNoCost{.size = sizeof(opline_cost)};

std::string NameIn(const Module& module, std::string_view type) {
  RemovePrefix(type, "aten::");
  return (module.path.empty() ? "" : module.path + "/") + std::string(type);
}

void MakeKey(const SeenTensors& tensors, std::string& key) {
  key.clear();
  for (const SeenTensor& tensor : tensors) tensor.form.AppendTo(key);
}

std::vector<hook::NamedTensor> Unnamed(const SeenTensors& tensors) {
  std::vector<hook::NamedTensor> all;
  all.reserve(tensors.size());
  for (const SeenTensor& tensor : tensors) all.push_back({"", tensor.form.Type()});
  return all;
}

const char* BackendOf(const SeenTensors& inputs, const SeenTensors& outputs) {
  for (const SeenTensors* tensors : {&outputs, &inputs}) {
    for (const SeenTensor& tensor : *tensors) {
      if (!tensor.form.is_on_cpu()) return tensor.form.Device();
    }
  }
  return "cpu";
}

}  // namespace

bool IsView(const Site& site, const SeenTensors& inputs, const SeenTensors& outputs) {
  const auto shares = [&](const SeenTensor& output) {
    return output.storage != nullptr && output.storage == inputs.front().storage;
  };
  return inputs.size() == 1 && !site.type.ends_with('_') && !outputs.empty() &&
         std::ranges::all_of(outputs, shares);
}

Model::Model(const char* name, const char* version, std::vector<std::string> parameter_names,
             bool sees_operators)
    : id_(opline_add_model(name, kRuntime, version)),
      parameter_names_(std::move(parameter_names)),
      sees_operators_(sees_operators) {}

Model::~Model() {
  ++generation_;
  opline_remove_model(id_);
}

std::string Model::ParameterName(std::size_t position) const {
  return position < parameter_names_.size() ? parameter_names_[position]
                                            : "args_" + std::to_string(position);
}

void Model::NoteThreads(int threads) {
  const Lock lock;
  if (std::exchange(threads_, threads) != threads)
    opline_set_property(id_, "threads", std::to_string(threads).c_str());
}

void Model::AddWeight(const SeenTensor& tensor, const char* name) {
  const Lock lock;
  weights_[tensor.address] = {name, tensor.form};
}

Module& Model::AddModule(const char* path, const char* class_name, const char* source) {
  const Lock lock;
  // Another class may take a module's place, as when it is quantized.
  return modules_
      .try_emplace(std::string(path) + "\n" + class_name, Module{path, class_name, source})
      .first->second;
}

Module& Model::AddGraph(const Module& caller, bool is_compiled) {
  const Lock lock;
  return graphs_.emplace_back(
      Module{caller.path, caller.class_name, caller.source, is_compiled, caller.own_step});
}

opline_id Model::AddLayer(const Module& module, const char* type) {
  const Lock lock;
  Site site{&module, type, NameIn(module, type)};
  EnsureLayer(site);
  return site.layers.front();
}

void Model::DeclareSite(Module& graph, const char* type, std::span<const opline_id> layers,
                        bool is_inserted) {
  const Lock lock;
  Site& site = AddSite(graph, CallsOf(graph, type), graph);
  site.layers.assign(layers.begin(), layers.end());
  site.is_inserted = is_inserted;
}

void Model::DeclareOperator(Module& graph, const char* type, const Module& owner) {
  const Lock lock;
  AddSite(graph, CallsOf(graph, type), owner);
}

Module* Model::FindCallee(Module* caller, const void* object) {
  const Lock lock;
  const auto& callees = (caller != nullptr ? *caller : outside_).callees;
  const auto found = callees.find(object);
  return found != callees.end() ? found->second : nullptr;
}

void Model::AddCallee(Module* caller, const void* object, Module& callee) {
  const Lock lock;
  (caller != nullptr ? *caller : outside_).callees[object] = &callee;
}

void Model::ForgetCallees() {
  const Lock lock;
  ++generation_;
  for (auto& [key, module] : modules_) module.callees.clear();
  for (Module& graph : graphs_) graph.callees.clear();
}

opline_id Model::OwnStep(Module& module, bool& is_new) {
  const Lock lock;
  is_new = module.own_step == 0;
  if (!is_new) return module.own_step;
  const std::string name = NameIn(module, sees_operators_ ? "(python)" : "(module)");
  const char* type = sees_operators_ ? kPythonType : "Module";
  const opline_id layer = Describe(module, name, type, {.kind = OPLINE_KIND_OTHER});
  const opline_step_info step{.size = sizeof(step),
                              .name = name.c_str(),
                              .type = type,
                              .layers = &layer,
                              .layer_count = 1,
                              .cost = sees_operators_ ? &kNoCost : nullptr};
  return module.own_step = opline_add_step(id_, &step);
}

Site& Model::NextSite(Module& module, std::string_view type, std::vector<std::uint32_t>& turns,
                      std::size_t first) {
  const Lock lock;
  Module::Calls& calls = CallsOf(module, type);
  const std::size_t position = first + static_cast<std::size_t>(&calls - module.calls.data());
  if (position >= turns.size()) turns.resize(position + 1);
  const std::size_t turn = turns[position]++;
  if (turn < calls.sites.size()) return *calls.sites[turn];
  return calls.sites.size() < kMostTurns ? AddSite(module, calls, module) : *calls.sites.back();
}

Module::Calls& Model::CallsOf(Module& module, std::string_view type) {
  const auto calls = std::ranges::find(module.calls, type, &Module::Calls::type);
  return calls != module.calls.end() ? *calls
                                     : module.calls.emplace_back(Module::Calls{std::string(type)});
}

Site& Model::AddSite(Module& caller, Module::Calls& calls, const Module& owner) {
  Site& site =
      sites_.emplace_back(Site{.module = &owner,
                               .type = calls.type,
                               .name = owner.is_compiled ? calls.type : NameIn(owner, calls.type),
                               .caller = &caller,
                               .slot = static_cast<std::uint32_t>(&calls - caller.calls.data()),
                               .turn = static_cast<std::uint32_t>(calls.sites.size())});
  return *calls.sites.emplace_back(&site);
}

opline_id Model::Describe(const Module& module, const std::string& name, const char* type,
                          opline_layer_info layer) {
  layer.size = sizeof(layer);
  layer.name = name.c_str();
  layer.type = type;
  layer.index = layers_++;
  layer.module = module.path.c_str();
  layer.module_class = module.class_name.c_str();
  layer.source = module.source.c_str();
  return opline_add_layer(id_, &layer);
}

void Model::DescribeLayer(Site& site, const SeenTensors& inputs, const SeenTensors& outputs,
                          const Shape& kernel_size) {
  // Layers of one name are numbered: "add", "add_1".
  if (const std::uint32_t uses = uses_of_names_[site.name]++; uses > 0)
    site.name += "_" + std::to_string(uses);
  std::vector<hook::NamedTensor> given = Unnamed(inputs), made = Unnamed(outputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (const auto* known : {&weights_, &results_}) {
      const auto found = known->find(inputs[i].address);
      if (found == known->end() || found->second.form != inputs[i].form) continue;
      given[i].name = found->second.name;
      given[i].is_weight = known == &weights_;
    }
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    made[i].name = site.name + (i > 0 ? "#" + std::to_string(i) : "");
    // What is made from no tensor would pass for a constant, though its size follows the input.
    if (inputs.empty()) results_.erase(outputs[i].address);
    if (!inputs.empty()) results_[outputs[i].address] = {made[i].name, outputs[i].form};
  }
  // Unless its tensors were seen, its parameters are unknown rather than none.
  if (inputs.empty() && outputs.empty()) given.push_back({.is_weight = true});
  const std::vector<opline_tensor> in = hook::ViewsOf(given), out = hook::ViewsOf(made);
  const std::string window = ShapeText(kernel_size);
  const opline_attribute attribute{kKernelSize, window.c_str()};
  site.layers = {Describe(*site.module, site.name, site.type.c_str(),
                          {.attributes = &attribute,
                           .attribute_count = kernel_size.empty() ? 0U : 1U,
                           .inputs = in.data(),
                           .input_count = in.size(),
                           .outputs = out.data(),
                           .output_count = out.size(),
                           .weight_inputs = hook::WeightsAmong(given)})};
}

void Model::EnsureLayer(Site& site) {
  if (site.layers.empty() && !site.module->is_compiled) DescribeLayer(site, {}, {}, {});
}

opline_step_info Model::StepOf(const Site& site) {
  std::uint32_t flags = site.is_inserted ? OPLINE_STEP_INSERTED : 0;
  if (!IsOneOf(site.backend, {"", "cpu", "meta"})) flags |= OPLINE_STEP_LAUNCH_ONLY;
  return {.size = sizeof(opline_step_info),
          .name = site.name.c_str(),
          .type = site.type.c_str(),
          .backend = site.backend,
          .layers = site.layers.data(),
          .layer_count = site.layers.size(),
          .flags = flags};
}

opline_id Model::StepWithoutShapes(Site& site) {
  const Lock lock;
  if (site.without_shapes != 0) return site.without_shapes;
  EnsureLayer(site);
  const opline_step_info step = StepOf(site);
  return site.without_shapes = opline_add_step(id_, &step);
}

opline_id Model::BackwardStep(Site* site, std::string_view node) {
  const Lock lock;
  if (site != nullptr) EnsureLayer(*site);
  Site& owner = site != nullptr ? *site : nowhere_;
  if (const auto found = owner.backward.find(node); found != owner.backward.end())
    return found->second;
  const std::string name(node);
  opline_step_info step = StepOf(owner);
  step.name = step.type = name.c_str();
  return owner.backward[name] = opline_add_step(id_, &step);
}

Variant* Model::FindVariant(Site& site, const SeenTensors& inputs, std::string& key) {
  MakeKey(inputs, key);
  const Lock lock;
  if (const auto found = site.variants.find(key); found != site.variants.end())
    return &found->second;
  if (!site.variants.empty() &&
      (site.variants.size() >= kMostVariantsOfSite || variants_ >= kMostVariants))
    return nullptr;
  ++variants_;
  // It is described once it has its outputs. Until then, a crash in it should have a name.
  const opline_step_info step = StepOf(site);
  const opline_id id = site.variants.empty() ? opline_add_step(id_, &step) : opline_new_id();
  return &(site.variants[key] = {id});
}

void Model::NoteOutputs(Site& site, Variant& variant, const SeenTensors& inputs,
                        const SeenTensors& outputs, const Shape& kernel_size, std::string& key) {
  const bool is_view = IsView(site, inputs, outputs);
  MakeKey(outputs, key);
  key += is_view ? 'v' : 'c';
  const Lock lock;
  if (variant.has_varying_outputs || variant.outputs == key) return;
  const bool was_view = variant.outputs.value_or("v").back() == 'v';
  // A view costs nothing at any size, so it is watched further, in case it begins to copy.
  variant.has_varying_outputs = variant.outputs && !(is_view && was_view);
  const bool are_known = !variant.outputs;
  if (!are_known && !variant.has_varying_outputs && *variant.outputs == "v") return;
  variant.outputs = are_known ? key : "v";
  site.backend = BackendOf(inputs, outputs);
  if (site.layers.empty() && !site.module->is_compiled)
    DescribeLayer(site, inputs, outputs, kernel_size);
  const std::vector<hook::NamedTensor> given = Unnamed(inputs);
  const std::vector<hook::NamedTensor> made = Unnamed(are_known ? outputs : SeenTensors());
  const std::vector<opline_tensor> in = hook::ViewsOf(given), out = hook::ViewsOf(made);
  opline_step_info step = StepOf(site);
  step.inputs = in.data(), step.input_count = in.size();
  step.outputs = out.data(), step.output_count = out.size();
  if (is_view && was_view) step.cost = &kNoCost;
  opline_update_step(id_, variant.step, &step);
}

void Model::ForgetResults() {
  const Lock lock;
  if (!results_.empty()) results_ = {};
}

}  // namespace opline::pytorch
