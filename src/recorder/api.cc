// The C entry points of libopline.
#include <opline/opline.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <exception>
#include <span>

#include "recorder/process.h"

namespace opline::recorder {
namespace {

using format::EventKind;
using format::Tag;

static_assert(OPLINE_RUN_WARMUP == format::kRunWarmup && OPLINE_RUN_SETUP == format::kRunSetup);
static_assert(OPLINE_STEP_INSERTED == format::kStepInserted &&
              OPLINE_STEP_LAUNCH_ONLY == format::kStepLaunchOnly &&
              OPLINE_STEP_WAITS == format::kStepWaits);

// Runs work that allocates or calls the system, and leaves the host no exception and its errno.
template <typename Work>
auto Guarded(Work work) noexcept -> decltype(work(Process::Get())) {
  struct KeepErrno {
    int saved = errno;
    ~KeepErrno() { errno = saved; }
  } const keep;
  try {
    return work(Process::Get());
  } catch (const std::exception&) {
    g_may_record = false;
    return decltype(work(Process::Get()))();
  }
}

[[gnu::noinline]] void PushSlowly(std::uint32_t tag, std::uint32_t id) noexcept {
  RingWriter& writer = g_thread_writer;
  if (!writer.attached() && !Guarded([](Process& process) { return process.AttachThread(); })) {
    return;
  }
  if (writer.HasRoom() || writer.FindRoomOrCountDrop()) writer.Write(tag, id);
}

inline void Push(std::uint32_t tag, std::uint32_t id) noexcept {
  if (g_thread_writer.HasRoom()) [[likely]] {
    g_thread_writer.Write(tag, id);
  } else if (g_may_record.load(std::memory_order_relaxed)) {
    PushSlowly(tag, id);
  }
}

std::uint32_t RunBeginTag(opline_id phase, std::uint32_t flags) {
  constexpr std::uint32_t kFlagMask = (1 << format::kRunFlagBits) - 1;
  return Tag(EventKind::kRunBegin, phase << format::kRunFlagBits | (flags & kFlagMask));
}

std::string Text(const char* text) { return text != nullptr ? text : ""; }

template <typename T>
std::span<const T> Items(const T* items, std::size_t count) {
  return {items, items != nullptr ? count : 0};
}

// A caller built against another header has a shorter or longer struct. What it lacks is zero.
template <typename Info>
Info Widen(const Info* given) {
  Info info{};
  if (given != nullptr) std::memcpy(&info, given, std::min(given->size, sizeof(Info)));
  return info;
}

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

format::LayerInfo Layer(opline_id id, opline_id model, const opline_layer_info& info) {
  format::LayerInfo layer{id, model, info.subgraph, info.index, Text(info.name), Text(info.type)};
  for (const opline_attribute& attribute : Items(info.attributes, info.attribute_count)) {
    layer.attributes.push_back({Text(attribute.name), Text(attribute.value)});
  }
  layer.inputs = Tensors(info.inputs, info.input_count);
  layer.outputs = Tensors(info.outputs, info.output_count);
  return layer;
}

format::StepInfo Step(opline_id id, opline_id model, const opline_step_info& info) {
  const auto layers = Items(info.layers, info.layer_count);
  return {.id = id,
          .model = model,
          .name = Text(info.name),
          .type = Text(info.type),
          .backend = Text(info.backend),
          .flags = info.flags,
          .layers = {layers.begin(), layers.end()},
          .inputs = Tensors(info.inputs, info.input_count),
          .outputs = Tensors(info.outputs, info.output_count)};
}

// The events that the run would have left had it been timed live. Nothing outlasts what it is in.
std::vector<format::Event> RunEvents(format::Event begin, format::Event end,
                                     std::span<const opline_timed_step> steps) {
  std::vector<format::Event> events = {begin};
  end.time_ns = std::max(end.time_ns, begin.time_ns);
  std::vector<format::Event> ends = {end};
  for (const opline_timed_step& step : steps) {
    for (; ends.size() > 1 && ends.back().time_ns <= step.begin_ns; ends.pop_back()) {
      events.push_back(ends.back());
    }
    const std::int64_t latest = ends.back().time_ns;
    const std::int64_t first = std::clamp(step.begin_ns, events.back().time_ns, latest);
    events.push_back({first, step.step, Tag(EventKind::kStepBegin)});
    ends.push_back({std::clamp(step.end_ns, first, latest), step.step, Tag(EventKind::kStepEnd)});
  }
  events.insert(events.end(), ends.rbegin(), ends.rend());
  return events;
}

}  // namespace
}  // namespace opline::recorder

namespace rec = opline::recorder;
using opline::format::EventKind;
using opline::format::Tag;
using rec::Guarded;
using rec::Process;
using rec::Text;

int opline_is_recording() noexcept {
  return Guarded([](Process&) { return rec::g_may_record ? 1 : 0; });
}

opline_id opline_add_model(const char* name, const char* runtime,
                           const char* runtime_version) noexcept {
  return Guarded([&](Process& process) {
    const opline_id id = process.NewId();
    process.Describe({.models = {{id, Text(name), Text(runtime), Text(runtime_version)}}});
    return id;
  });
}

opline_id opline_add_layer(opline_id model, const opline_layer_info* layer) noexcept {
  return Guarded([&](Process& process) {
    const opline_id id = process.NewId();
    process.Describe({.layers = {rec::Layer(id, model, rec::Widen(layer))}});
    return id;
  });
}

opline_id opline_add_step(opline_id model, const opline_step_info* step) noexcept {
  const opline_id id = Guarded([](Process& process) { return process.NewId(); });
  opline_update_step(model, id, step);
  return id;
}

void opline_update_step(opline_id model, opline_id id, const opline_step_info* step) noexcept {
  Guarded([&](Process& process) {
    process.Describe({.steps = {rec::Step(id, model, rec::Widen(step))}});
  });
}

void opline_attach_graph(opline_id model, uint32_t role, const char* format, const void* bytes,
                         size_t size) noexcept {
  Guarded([&](Process& process) {
    const auto file = rec::Items(static_cast<const char*>(bytes), size);
    process.Describe({.graphs = {{model,
                                  static_cast<opline::format::GraphRole>(role),
                                  Text(format),
                                  {file.begin(), file.end()}}}});
  });
}

void opline_set_property(opline_id model, const char* key, const char* value) noexcept {
  Guarded([&](Process& process) {
    process.Describe({.properties = {{model, Text(key), Text(value)}}});
  });
}

void opline_warn(opline_id model, const char* message) noexcept {
  Guarded([&](Process& process) { process.Describe({.warnings = {{model, Text(message)}}}); });
}

opline_id opline_phase(const char* name) noexcept {
  return Guarded([&](Process& process) { return process.PhaseId(Text(name)); });
}

void opline_run_begin(opline_id model, opline_id phase, uint32_t flags) noexcept {
  rec::Push(rec::RunBeginTag(phase, flags), model);
}
void opline_run_end(opline_id model) noexcept { rec::Push(Tag(EventKind::kRunEnd), model); }
void opline_step_begin(opline_id step) noexcept { rec::Push(Tag(EventKind::kStepBegin), step); }
void opline_step_end(opline_id step) noexcept { rec::Push(Tag(EventKind::kStepEnd), step); }
void opline_step_next(opline_id step) noexcept { rec::Push(Tag(EventKind::kStepNext), step); }

void opline_report_run(opline_id model, opline_id phase, uint32_t flags, int64_t begin_ns,
                       int64_t end_ns, const opline_timed_step* steps, size_t step_count) noexcept {
  Guarded([&](Process& process) {
    process.Report(rec::RunEvents({begin_ns, model, rec::RunBeginTag(phase, flags)},
                                  {end_ns, model, Tag(EventKind::kRunEnd)},
                                  rec::Items(steps, step_count)));
  });
}
