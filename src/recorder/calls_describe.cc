#include <bit>
#include <vector>

#include "recorder/calls.h"
#include "recorder/guarded.h"
#include "recorder/process.h"

namespace opline::recorder::calls {
namespace {

static_assert(OPLINE_STEP_INSERTED == format::kStepInserted &&
              OPLINE_STEP_LAUNCH_ONLY == format::kStepLaunchOnly &&
              OPLINE_STEP_WAITS == format::kStepWaits);

// A list and not a vector, which would need a destructor that may already have run at exit.
struct Plan {
  std::vector<opline_id> layers;
  Plan* outer;
};
constinit thread_local Plan* g_plan = nullptr;

std::vector<format::TensorInfo> Tensors(const opline_tensor* tensors, std::size_t count) {
  std::vector<format::TensorInfo> infos;
  for (const opline_tensor& tensor : Items(tensors, count)) {
    TensorType type{Text(tensor.data_type), std::nullopt};
    if (tensor.rank == 0 || (tensor.rank > 0 && tensor.shape != nullptr)) {
      type.shape = Shape(tensor.shape, tensor.shape + tensor.rank);
    }
    infos.push_back({Text(tensor.name), std::move(type)});
  }
  return infos;
}

std::optional<format::CostInfo> CostOf(const opline_cost* given) {
  if (given == nullptr) return std::nullopt;
  const opline_cost cost = Widen(given);
  const auto bits = [](double amount) { return std::bit_cast<std::uint64_t>(amount); };
  return format::CostInfo{bits(cost.flops), bits(cost.bytes), bits(cost.weight_bytes)};
}

}  // namespace

opline_id name(const char* text) noexcept {
  return Guarded([&] { return Process::Get().NameId(Text(text)); });
}

opline_id new_id() noexcept { return Process::Get().NewId(); }

opline_id add_model(const char* name, const char* runtime, const char* version) noexcept {
  const opline_id id = new_id();
  Guarded([&] {
    Process::Get().AddModel({id, Text(name), Text(runtime), Text(version)});
    // The backends have been registered by now, and the server has time to select before any run.
    Process::Get().ReachServer();
  });
  return id;
}

void remove_model(opline_id model) noexcept {
  Guarded([&] { Process::Get().RemoveModel(model); });
}

opline_id add_layer(opline_id model, const opline_layer_info* given) noexcept {
  const opline_id id = new_id();
  Guarded([&] {
    const opline_layer_info info = Widen(given);
    format::LayerInfo layer{id, model, info.subgraph, info.index, Text(info.name), Text(info.type)};
    for (const opline_attribute& attribute : Items(info.attributes, info.attribute_count)) {
      layer.attributes.push_back({Text(attribute.name), Text(attribute.value)});
    }
    layer.inputs = Tensors(info.inputs, info.input_count);
    layer.outputs = Tensors(info.outputs, info.output_count);
    layer.kind = info.kind;
    layer.weight_inputs = info.weight_inputs;
    layer.module = Text(info.module);
    layer.module_class = Text(info.module_class);
    layer.source = Text(info.source);
    Process::Get().Describe(model, {.layers = {layer}}, id);
  });
  return id;
}

void add_edge(opline_id from, opline_id to) noexcept {
  Guarded([&] { Process::Get().Describe(Process::Get().ModelOf(from), {.edges = {{from, to}}}); });
}

opline_id add_step(opline_id model, const opline_step_info* step) noexcept {
  const opline_id id = new_id();
  update_step(model, id, step);
  return id;
}

void update_step(opline_id model, opline_id id, const opline_step_info* given) noexcept {
  Guarded([&] {
    const opline_step_info info = Widen(given);
    std::span<const opline_id> layers = Items(info.layers, info.layer_count);
    if (layers.empty() && g_plan != nullptr) layers = g_plan->layers;
    const format::StepInfo step{.id = id,
                                .model = model,
                                .name = Text(info.name),
                                .type = Text(info.type),
                                .backend = Text(info.backend),
                                .flags = info.flags,
                                .layers = {layers.begin(), layers.end()},
                                .inputs = Tensors(info.inputs, info.input_count),
                                .outputs = Tensors(info.outputs, info.output_count),
                                .shapes_for = info.shapes_for,
                                .cost = CostOf(info.cost)};
    Process::Get().Describe(model, {.steps = {step}}, id, step.name);
  });
}

void describe_backend(opline_id model, const opline_backend_info* given) noexcept {
  Guarded([&] {
    const opline_backend_info info = Widen(given);
    Process::Get().Describe(
        model, {.backends = {{model, Text(info.name), info.kind, info.timer_resolution_ns}}});
  });
}

opline_id add_inputs(const opline_tensor* inputs, size_t count) noexcept {
  return Guarded([&] { return Process::Get().InputsId({0, Tensors(inputs, count)}); });
}

opline_id add_shapes(opline_id model, const opline_step_shapes* steps, size_t count) noexcept {
  const opline_id id = new_id();
  Guarded([&] {
    format::Descriptions descriptions{.shapes = {{.id = id}}};
    for (const opline_step_shapes& step : Items(steps, count)) {
      descriptions.shapes.front().steps.push_back({step.step, step.calls,
                                                   Tensors(step.inputs, step.input_count),
                                                   Tensors(step.outputs, step.output_count)});
    }
    Process::Get().Describe(model, descriptions);
  });
  return id;
}

void describe_load(opline_id model, const opline_load_phase* phases, size_t count,
                   int64_t page_faults) noexcept {
  Guarded([&] {
    format::LoadInfo load{.model = model};
    for (const opline_load_phase& phase : Items(phases, count))
      load.phases.push_back({phase.kind, Text(phase.name), phase.duration_ns});
    if (page_faults >= 0) load.page_faults = page_faults;
    Process::Get().Describe(model, {.loads = {load}});
    Process::Get().PrepareRing();
  });
}

void describe_footprint(opline_id model, const opline_footprint* given) noexcept {
  Guarded([&] {
    const opline_footprint info = Widen(given);
    const std::span<const opline_id> steps = Items(info.steps, info.step_count);
    format::Descriptions descriptions{
        .footprints = {{model, info.time_ns, info.is_planned != 0, {steps.begin(), steps.end()}}}};
    for (const opline_block& block : Items(info.blocks, info.block_count)) {
      descriptions.footprints.front().blocks.push_back(
          {block.bytes, block.first, block.last, block.is_scratch != 0});
    }
    Process::Get().Describe(model, descriptions);
  });
}

void plan_begin(const opline_id* layers, size_t count) noexcept {
  const auto ids = Items(layers, count);
  Guarded([&] {
    g_plan = std::make_unique<Plan>(Plan{{ids.begin(), ids.end()}, g_plan}).release();
  });
}

void plan_end() noexcept {
  if (g_plan != nullptr) delete std::exchange(g_plan, g_plan->outer);
}

void attach_graph(opline_id model, uint32_t role, const char* format, const void* bytes,
                  size_t size) noexcept {
  Guarded([&] {
    const auto file = Items(static_cast<const char*>(bytes), size);
    const auto graph_role = static_cast<format::GraphRole>(role);
    Process::Get().Describe(
        model, {.graphs = {{model, graph_role, Text(format), {file.begin(), file.end()}}}});
  });
}

void set_property(opline_id model, const char* key, const char* value) noexcept {
  Guarded([&] {
    Process::Get().Describe(model, {.properties = {{model, Text(key), Text(value)}}});
  });
}

void warn(opline_id model, const char* message) noexcept {
  Guarded([&] {
    Process::Get().Describe(model, {.warnings = {{model, Text(message)}}});
    // It may be the reason why no event will come.
    if (model == 0) Process::Get().ReachCollector();
  });
}

}  // namespace opline::recorder::calls
