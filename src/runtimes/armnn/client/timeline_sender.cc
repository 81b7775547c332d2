#include "runtimes/armnn/client/timeline_sender.h"

#include <unistd.h>

#include <algorithm>

#include "base/units.h"
#include "runtimes/armnn/client/texts.h"

namespace opline::armnn {
namespace {

using format::EventKind;

constexpr std::uint32_t kEnteredRun = UINT32_MAX;  // In place of a model.
// The protocol cannot mark them, and a server would take them for usual runs.
constexpr std::uint32_t kHiddenRuns = format::kRunSetup | format::kRunWarmup;
constexpr std::string_view kStartClass = "ARMNN_PROFILING_SOL";
constexpr std::string_view kEndClass = "ARMNN_PROFILING_EOL";

// Of the layer that stands for a step that has none. Every workload must have one.
Guid StandInFor(std::uint32_t step) { return Guid{1} << 32 | step; }
// Id 0 is "no model", and 0 as an attribute is "none".
Guid NetworkOf(std::uint32_t model) { return Guid{2} << 32 | model; }

}  // namespace

void TimelineSender::Describe(const format::Descriptions& descriptions) {
  for (const format::ModelInfo& model : descriptions.models) models_[model.id] = model;
  for (const format::LayerInfo& layer : descriptions.layers) layers_[layer.model].push_back(layer);
  for (const format::Edge& edge : descriptions.edges) edges_.emplace(edge.to, edge.from);
  for (const format::StepInfo& step : descriptions.steps) {
    steps_[step.id] = step;
    declared_.erase(step.id);
  }
}

void TimelineSender::Send(const Message& message) {
  const std::size_t before = body_.bytes.size();
  AppendMessage(message, body_);
  if (kHeaderBytes + body_.bytes.size() <= kUsualPacketBytes) return;
  out_ += Frame(Kind::kTimelineMessages, body_.order(),
                std::string_view(body_.bytes).substr(0, before));
  body_.bytes.erase(0, before);
}

void TimelineSender::Flush() {
  if (!body_.bytes.empty()) out_ += Frame(Kind::kTimelineMessages, body_.order(), body_.bytes);
  body_.bytes.clear();
}

void TimelineSender::Link(Type type, Guid head, Guid tail, Guid attribute) {
  Send(Relationship{type, next_guid_++, head, tail, attribute});
}

Guid TimelineSender::LabelOf(std::string_view text) {
  const Guid guid = StaticGuid(text);
  if (declared_.insert(guid).second) Send(Label{guid, text});
  return guid;
}

void TimelineSender::SetLabel(Guid entity, std::string_view attribute, std::string_view text) {
  const Guid value = LabelOf(GeneralText(text));
  Link(Type::kLabel, entity, value, LabelOf(attribute));
}

void TimelineSender::Declare(Guid entity, std::string_view type) {
  Send(Entity{entity});
  Link(Type::kLabel, entity, StaticGuid(type), StaticGuid(label::kType));
}

void TimelineSender::Mark(Guid entity, Guid event_class, std::int64_t time_ns,
                          std::uint32_t thread) {
  const Guid event = next_guid_++;
  Send(Event{static_cast<std::uint64_t>(time_ns), thread, event});
  Link(Type::kExecution, entity, event, event_class);
}

void TimelineSender::Start() {
  body_.bytes.clear();
  declared_.clear();
  run_edges_.Forget();
  out_ += EncodeTimelineDirectory(body_.order());
  for (const std::string_view text :
       {label::kName, label::kType, label::kIndex, label::kBackend, label::kChild,
        label::kExecutionOf, label::kProcess, label::kLayer, label::kWorkload, label::kNetwork,
        label::kConnection, label::kInference, label::kExecution})
    LabelOf(text);
  Send(EventClass{StaticGuid(kStartClass), LabelOf(label::kStart)});
  Send(EventClass{StaticGuid(kEndClass), LabelOf(label::kEnd)});
  Flush();
}

Guid TimelineSender::DeclareNetwork(std::uint32_t model) {
  const Guid network = NetworkOf(model);
  if (!declared_.insert(network).second) return network;
  Declare(network, label::kNetwork);
  Mark(network, StaticGuid(kStartClass), MonotonicNow().count(),
       static_cast<std::uint32_t>(getpid()));
  SetLabel(network, label::kProcess, std::to_string(getpid()));
  if (!models_[model].name.empty()) SetLabel(network, label::kName, models_[model].name);
  DeclareLayers(model);
  return network;
}

void TimelineSender::DeclareLayers(std::uint32_t model) {
  std::vector<const format::LayerInfo*> added;
  std::map<std::string_view, Guid> producers;
  for (const format::LayerInfo& layer : layers_[model]) {
    for (const format::TensorInfo& output : layer.outputs) producers[output.name] = layer.id;
    if (!declared_.insert(layer.id).second) continue;
    added.push_back(&layer);
    Declare(layer.id, label::kLayer);
    SetLabel(layer.id, label::kName, layer.name.empty() ? "<Unnamed>" : layer.name);
    SetLabel(layer.id, label::kIndex,
             std::to_string(layer.subgraph) + ":" + std::to_string(layer.index));
    if (!layer.type.empty()) SetLabel(layer.id, label::kOperator, layer.type);
    Link(Type::kRetention, NetworkOf(model), layer.id, StaticGuid(label::kChild));
  }
  producers.erase("");
  for (const format::LayerInfo* layer : added) {
    std::set<Guid> inputs;
    for (const format::TensorInfo& input : layer->inputs) {
      if (const auto producer = producers.find(input.name); producer != producers.end())
        inputs.insert(producer->second);
    }
    for (auto [edge, end] = edges_.equal_range(layer->id); edge != end; ++edge) {
      if (declared_.contains(edge->second)) inputs.insert(edge->second);
    }
    for (const Guid input : inputs)
      Link(Type::kRetention, input, layer->id, StaticGuid(label::kConnection));
  }
}

std::optional<Guid> TimelineSender::DeclareWorkload(std::uint32_t id) {
  if (declared_.contains(id)) return id;
  const auto found = steps_.find(id);
  if (found == steps_.end()) return std::nullopt;
  const format::StepInfo& step = found->second;
  const Guid network = DeclareNetwork(step.model);
  std::vector<std::uint32_t> layers = step.layers;
  const auto is_new = [&](std::uint32_t layer) { return !declared_.contains(layer); };
  if (std::any_of(layers.begin(), layers.end(), is_new)) DeclareLayers(step.model);
  std::erase_if(layers, is_new);
  // The protocol has no word for time that is not a layer's own.
  if ((step.flags & (format::kStepInserted | format::kStepWaits)) != 0) layers.clear();
  if (layers.empty()) {
    Declare(StandInFor(id), label::kLayer);
    SetLabel(StandInFor(id), label::kName, step.name.empty() ? "<Unnamed>" : step.name);
    Link(Type::kRetention, network, StandInFor(id), StaticGuid(label::kChild));
  }
  declared_.insert(id);
  Declare(id, label::kWorkload);
  SetLabel(id, label::kBackend, step.backend.empty() ? "Unknown" : step.backend);
  Link(Type::kRetention, layers.empty() ? StandInFor(id) : layers.front(), id,
       StaticGuid(label::kChild));
  for (std::size_t i = 1; i < layers.size(); ++i)
    Link(Type::kData, id, layers[i], LabelOf(label::kFuses));
  return id;
}

void TimelineSender::Add(Lane& lane, const format::Event& event,
                         const format::Arguments::Values& arguments) {
  const EventKind kind = event.kind();
  if (kind == EventKind::kThread && std::exchange(lane.thread, event.id) == event.id) return;
  // A server learns of a loss only from an inference that never ends.
  if (kind == EventKind::kGap && lane.open.empty()) BeginInference(lane, lane.model, event.time_ns);
  if (kind == EventKind::kThread || kind == EventKind::kGap ||
      (kind == EventKind::kResume && event.detail() != 0))
    lane.open.Interrupt(true);
  if (kind == EventKind::kRunOpen)
    return AddRunEdge(lane, {event, static_cast<std::uint32_t>(arguments[1]), arguments[2]});
  if (kind == EventKind::kRunClose) return AddRunEdge(lane, {event, 0, arguments[0]});
  if (kind == EventKind::kRunEnd || kind == EventKind::kStepEnd)
    return End(lane, kind == EventKind::kRunEnd, event.id, event);
  if (kind == EventKind::kStepNext && !lane.open.empty() && !lane.open.innermost().is_run)
    End(lane, false, lane.open.innermost().id, event);
  if (kind == EventKind::kStepBegin || kind == EventKind::kStepNext) {
    const Lane::Open outer = lane.open.empty() ? Lane::Open{} : lane.open.innermost();
    lane.open.Begin() = {event.id, false, event.time_ns, outer.inference, outer.is_hidden};
  } else if (kind == EventKind::kRunEnter) {
    // The token's run may not have been read yet, so a server must go by the steps' times.
    lane.open.Begin() = {.id = kEnteredRun, .is_run = true};
  } else if (kind == EventKind::kRunLeave) {
    lane.open.End([](const Lane::Open& open) { return open.is_run && open.id == kEnteredRun; });
  } else if (kind == EventKind::kRunBegin) {
    Lane::Open& run = lane.open.Begin();
    run = {event.id, true, event.time_ns, std::nullopt, (event.detail() & kHiddenRuns) != 0};
    if (!run.is_hidden) run.inference = BeginInference(lane, event.id, event.time_ns);
  }
}

void TimelineSender::AddRunEdge(Lane& lane, const RunEdge& edge) {
  const std::optional<RunEdge> other = run_edges_.End(edge.event.id);
  if (!other || other->event.kind() == edge.event.kind())
    return run_edges_.Begin(edge.event.id, edge);
  const bool is_open = edge.event.kind() == EventKind::kRunOpen;
  const RunEdge &open = is_open ? edge : *other, &close = is_open ? *other : edge;
  if ((open.event.detail() & kHiddenRuns) != 0) return;
  const Guid inference = BeginInference(lane, open.model, open.event.time_ns);
  if (close.event.detail() == 0 && close.pauses == open.pauses)
    Mark(inference, StaticGuid(kEndClass), close.event.time_ns, lane.thread);
}

Guid TimelineSender::BeginInference(Lane& lane, std::uint32_t model, std::int64_t time_ns) {
  const Guid network = DeclareNetwork(lane.model = model);
  const Guid inference = next_guid_++;
  Declare(inference, label::kInference);
  Link(Type::kRetention, network, inference, StaticGuid(label::kExecutionOf));
  Mark(inference, StaticGuid(kStartClass), time_ns, lane.thread);
  return inference;
}

void TimelineSender::End(Lane& lane, bool is_run, std::uint32_t id, const format::Event& event) {
  const std::optional<Lane::Open> ended =
      lane.open.End([&](const Lane::Open& one) { return one.is_run == is_run && one.id == id; });
  if (!ended) return;
  const Lane::Open& open = *ended;
  if (open.is_hidden) return;
  if (is_run) {
    if (event.detail() == 0 && open.inference)
      Mark(*open.inference, StaticGuid(kEndClass), event.time_ns, lane.thread);
    return;
  }
  const std::optional<Guid> workload = DeclareWorkload(open.id);
  if (!workload) return;
  const Guid execution = next_guid_++;
  Declare(execution, label::kExecution);
  if (open.inference) Link(Type::kRetention, *open.inference, execution, StaticGuid(label::kChild));
  Link(Type::kRetention, *workload, execution, StaticGuid(label::kExecutionOf));
  Mark(execution, StaticGuid(kStartClass), open.begin_ns, lane.thread);
  Mark(execution, StaticGuid(kEndClass), event.time_ns, lane.thread);
}

}  // namespace opline::armnn
