#include "runtimes/llama/hook/model.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <utility>

#include "kit/hook/lock.h"

namespace opline::llama {
namespace {

// A server sees prompts of every length. Beyond these, a layer's steps have no shapes.
constexpr std::size_t kMostVariants = 256, kMostVariantsByValues = 1024, kMostPlans = 64;

opline_tensor ForSdk(const TensorType& type, const char* name = "") {
  return {name, type.data_type.c_str(), type.shape ? type.shape->data() : nullptr,
          type.shape ? static_cast<std::int32_t>(type.shape->size()) : -1};
}

std::uint64_t Mixed(std::uint64_t hash, std::uint64_t value) {
  return (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15;
}

std::uint64_t PackedExtents(const Tensor& tensor) {
  const auto [a, b, c, d] = std::bit_cast<std::array<std::uint64_t, 4>>(tensor.extents);
  return a + (b << 20) + (c << 40) + (d << 54);
}

// Takes the steps from the nodes whose shapes have changed, so that they are placed again.
void FollowShapes(Plan& plan) {
  for (Plan::Node& node : plan.nodes) {
    std::uint64_t shapes = Mixed(1, PackedExtents(*node.tensor));
    for (const Tensor* source : node.tensor->sources) {
      if (source != nullptr) shapes = Mixed(shapes, PackedExtents(*source));
    }
    if (shapes == node.shapes) continue;
    node = {node.tensor, node.layer, node.partial, node.has_cost_by_values};
    node.shapes = shapes;
  }
}

}  // namespace

Model::Model(const std::string& name, const char* runtime, const Api& api, bool reads_tensors)
    : api_(api), reads_tensors_(reads_tensors) {
  const std::string version = api.version != nullptr ? "on ggml " + std::string(api.version()) : "";
  id_ = opline_add_model(name.c_str(), runtime, version.c_str());
  opline_set_property(id_, "graph", "ggml");
}

void Model::NoteTimer(const char* why_callback) {
  if (timer_.load(std::memory_order_relaxed) == why_callback) return;
  timer_ = why_callback;
  opline_set_property(id_, "timer", why_callback != nullptr ? "evaluation callback" : "node hook");
  if (why_callback == nullptr) return;
  opline_warn(id_, ("nodes were timed by ggml's evaluation callback, which runs them one by one, "
                    "unfused and more slowly, because " +
                    std::string(why_callback))
                       .c_str());
}

void Model::NoteContext(bool decodes, std::uint64_t context, int threads) {
  const hook::Lock<Model> lock;
  const auto before = std::exchange(contexts_[decodes ? 1 : 0], {context, threads});
  if (before == std::pair(context, threads)) return;
  if (before.second != threads)
    opline_set_property(id_, decodes ? "threads" : "prefill_threads",
                        std::to_string(threads).c_str());
  if (before.first != 0 && !std::exchange(has_mixed_, true))
    opline_warn(id_,
                "runs of several contexts or numbers of threads are counted together: record one "
                "setting at a time");
}

// A copy for another backend is called "BACKEND#name#0".
std::string_view Model::WeightName(const Tensor* tensor) const {
  if (tensor->view_of != nullptr) tensor = tensor->view_of;
  if (const auto given = weight_names_.find(tensor); given != weight_names_.end())
    return given->second;
  std::string_view name = api_.get_name(tensor);
  if (const std::vector<std::string_view> parts = Split(name, "#"); parts.size() == 3)
    name = parts[1];
  return name.ends_with(".weight") || name.ends_with(".bias") ? name : "";
}

TensorType Model::TypeOf(const Tensor* tensor) const {
  static const std::map<std::string_view, std::string_view> kUsualNames = {
      {"f16", "float16"},   {"f32", "float32"}, {"f64", "float64"},
      {"bf16", "bfloat16"}, {"i8", "int8"},     {"i16", "int16"},
      {"i32", "int32"},     {"i64", "int64"},   {"f8_e4m3", "float8_e4m3fn"}};
  std::string_view type = api_.type_name(tensor->type);
  if (const auto usual = kUsualNames.find(type); usual != kUsualNames.end()) type = usual->second;
  // An activation keeps its rank when there is only one token.
  const std::size_t least_rank = WeightName(tensor).empty() ? 3 : 1;
  Shape shape(tensor->extents.rbegin(), tensor->extents.rend());
  while (shape.size() > least_rank && shape.front() == 1) shape.erase(shape.begin());
  return {std::string(type), shape};
}

std::vector<const Tensor*> Model::TensorsOf(const Tensor* node) const {
  if (!reads_tensors_) return {};
  std::vector<const Tensor*> tensors = {node};
  std::copy_if(node->sources.begin(), node->sources.end(), std::back_inserter(tensors),
               [](const Tensor* source) { return source != nullptr; });
  // These are not read: a copy's destination, and the kernel whose shape IM2COL needs.
  const std::string_view op = api_.op_desc(node);
  if (tensors.size() == 3 && op == "CPY") tensors.pop_back();
  if (tensors.size() == 3 && op == "IM2COL") tensors.erase(tensors.begin() + 1);
  return tensors;
}

// It is taken for every token, so it reads only what running the graph will read anyway.
std::uint64_t Model::Fingerprint(std::span<const Tensor* const> nodes, bool has_shapes) const {
  std::uint64_t hash = nodes.size();
  const auto mix = [&](std::uint64_t value) { hash = Mixed(hash, value); };
  for (const Tensor* node : nodes) {
    if (!reads_tensors_) {
      mix(reinterpret_cast<std::uintptr_t>(node) +
          std::hash<std::string_view>()(api_.get_name(node)) + (api_.is_empty(node) ? 1 : 0));
      continue;
    }
    mix(reinterpret_cast<std::uintptr_t>(node) +
        (std::uint64_t(node->op + 128 * node->type) << 48) + (std::uint64_t(node->flags) << 56));
    mix(has_shapes ? PackedExtents(*node) : (api_.is_empty(node) ? 1 : 0));
  }
  return hash;
}

std::shared_ptr<Plan> Model::PlanOf(Handle graph, NameGraph* name_graph) {
  const std::span<const Tensor* const> nodes = api_.Nodes(graph);
  // whisper.cpp does not pad its cache, so a few shapes change with every token. A new plan each
  // time would slow it.
  const bool serves_all_shapes = name_graph != nullptr;
  const std::uint64_t fingerprint = Fingerprint(nodes, !serves_all_shapes);
  const hook::Lock<Model> lock;
  if (plans_.size() == kMostPlans && !plans_.contains(fingerprint)) plans_.clear();
  std::shared_ptr<Plan>& plan = plans_[fingerprint];
  if (!plan) plan = MakePlan(nodes, name_graph);
  if (serves_all_shapes) FollowShapes(*plan);
  return plan;
}

std::shared_ptr<Plan> Model::MakePlan(std::span<const Tensor* const> nodes, NameGraph* name_graph) {
  const auto is_marked = [&](const Tensor* node) {
    return reads_tensors_ && (node->flags & Tensor::kMustBeComputed) != 0;
  };
  const bool has_marks = std::any_of(nodes.begin(), nodes.end(), is_marked);
  auto plan = std::make_shared<Plan>();
  GraphNames given = name_graph != nullptr ? name_graph(api_, nodes) : GraphNames();
  weight_names_.merge(given.weights);
  Namer namer;
  Producers producers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Tensor* node = nodes[i];
    const std::string_view op = api_.op_desc(node);
    if (IsView(op) && reads_tensors_) producers[node] = producers[node->sources[0]];
    if (IsView(op)) continue;
    const bool is_scaled = op.ends_with("NORM") && i + 1 < nodes.size() &&
                           api_.op_desc(nodes[i + 1]) == std::string_view("MUL");
    const Namer::Name name =
        name_graph != nullptr
            ? given.nodes[node]
            : namer.Next(api_.get_name(node), op,
                         op == "ROPE" ? "" : FirstWeight(nodes[is_scaled ? i + 1 : i]));
    Layer& layer = layers_[name.text];
    producers[node] = &layer;
    if (layer.id == 0) layer = AddLayer(node, name, producers);
    if (api_.is_empty(node) || (has_marks && !is_marked(node))) continue;
    const Partial partial = reads_tensors_ ? PartialOf(op) : Partial::kNo;
    plan->nodes.push_back(
        {node, &layer, partial, partial != Partial::kNo && !TouchedByShapes(partial, *node)});
  }
  return plan;
}

std::string_view Model::FirstWeight(const Tensor* node) const {
  for (const Tensor* tensor : TensorsOf(node)) {
    if (tensor != node && !WeightName(tensor).empty()) return WeightName(tensor);
  }
  return "";
}

Layer Model::AddLayer(const Tensor* node, const Namer::Name& name, Producers& producers) const {
  Layer layer{0, name.text, api_.op_desc(node)};
  std::deque<std::pair<TensorType, std::string>> kept;
  std::vector<opline_tensor> tensors;
  for (const Tensor* tensor : TensorsOf(node)) {
    std::string text(WeightName(tensor));
    if (text.empty() && producers[tensor] != nullptr)
      text = tensor == node ? layer.name : producers[tensor]->name;
    kept.emplace_back(TypeOf(tensor), text);
    tensors.push_back(ForSdk(kept.back().first, kept.back().second.c_str()));
  }
  const std::string role(name.role);
  const std::array attributes = {opline_attribute{"role", role.c_str()},
                                 opline_attribute{"tensor", api_.get_name(node)}};
  const std::size_t outputs = std::min<std::size_t>(tensors.size(), 1);
  const opline_layer_info info{.size = sizeof(info),
                               .name = layer.name.c_str(),
                               .type = layer.type.c_str(),
                               .index = static_cast<std::uint32_t>(layers_.size() - 1),
                               .attributes = attributes.data(),
                               .attribute_count = attributes.size(),
                               .inputs = tensors.data() + outputs,
                               .input_count = tensors.size() - outputs,
                               .outputs = tensors.data(),
                               .output_count = outputs};
  layer.id = opline_add_layer(id_, &info);
  return layer;
}

void Model::Describe(Variant& variant, std::uint32_t flags) const {
  std::vector<opline_id> layers;
  std::vector<opline_tensor> tensors;
  for (const Layer* layer : variant.layers) layers.push_back(layer->id);
  for (const TensorType& type : variant.tensors) tensors.push_back(ForSdk(type));
  const std::size_t outputs = std::min<std::size_t>(tensors.size(), 1);
  const opline_step_info info{
      .size = sizeof(info),
      .name = variant.layers.front()->name.c_str(),
      .type = variant.layers.front()->type.c_str(),
      .backend = variant.backend,
      .layers = layers.data(),
      .layer_count = layers.size(),
      .flags = flags,
      .inputs = tensors.data() + outputs,
      .input_count = tensors.size() - outputs,
      .outputs = tensors.data(),
      .output_count = outputs,
      .cost = variant.cost && layers.size() == 1 ? &*variant.cost : nullptr};
  if (variant.id != 0) return opline_update_step(id_, variant.id, &info);
  variant.id = opline_add_step(id_, &info);
}

void Model::Place(Plan::Node& node, const char* backend, std::span<const Plan::Node> queued) {
  node.variant = &VariantOf(node, backend, queued, TouchedByShapes(node.partial, *node.tensor));
  node.step = node.variant->id;
}

void Model::PlaceTouching(Plan::Node& node, const char* backend, std::optional<Touched> touched) {
  if (!touched) return Place(node, backend);
  if (node.by_touched.size() == kMostVariantsByValues) node.by_touched.clear();
  Variant*& known = node.by_touched[*touched];
  if (known == nullptr) known = &VariantOf(node, backend, {}, touched);
  node.variant = known;
  node.step = known->id;
}

Variant& Model::VariantOf(const Plan::Node& node, const char* backend,
                          std::span<const Plan::Node> queued, std::optional<Touched> touched) {
  const hook::Lock<Model> lock;
  Variant wanted{0, backend, {node.layer}, {}};
  for (std::size_t i = 1; i < queued.size(); ++i) wanted.layers.push_back(queued[i].layer);
  const std::string plain = node.layer->name + "@" + backend + "+" + std::to_string(queued.size());
  std::string key = plain;
  for (const Tensor* tensor : TensorsOf(node.tensor)) {
    const TensorType& type = wanted.tensors.emplace_back(TypeOf(tensor));
    key += " " + type.data_type + ShapeText(type.shape.value_or(Shape()));
  }
  if (touched) {
    key += " " + std::to_string(touched->rows) + " " + std::to_string(touched->pairs);
    wanted.cost = CostOf(api_, node.partial, *node.tensor, *touched);
  }
  const std::size_t most = node.has_cost_by_values ? kMostVariantsByValues : kMostVariants;
  if (!queued.empty() || (node.layer->variants >= most && !variants_.contains(key))) {
    key = plain;
    wanted.tensors.clear();
    wanted.cost.reset();
  }
  const auto [entry, is_new] = variants_.try_emplace(key, std::move(wanted));
  if (is_new) {
    ++node.layer->variants;
    Describe(entry->second, queued.empty() ? 0 : OPLINE_STEP_LAUNCH_ONLY);
  }
  return entry->second;
}

void Model::Fuse(const Plan::Node& node, const Plan::Node& fused) {
  const hook::Lock<Model> lock;
  std::vector<const Layer*>& layers = node.variant->layers;
  if (std::find(layers.begin(), layers.end(), fused.layer) != layers.end()) return;
  layers.push_back(fused.layer);
  Describe(*node.variant, 0);
}

}  // namespace opline::llama
