#include "runtimes/armnn/import/entity_graph.h"

namespace opline::armnn {
namespace {

constexpr std::size_t kLongestLabel = 4096;  // Any number of entities may bear one.

template <typename Map>
auto* Find(Map& map, Guid guid) {
  const auto found = map.find(guid);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

std::string_view EntityGraph::TextOf(Guid label) const {
  const std::string* text = Find(labels_, label);
  return text != nullptr ? *text : std::string_view();
}

void EntityGraph::Add(const Message& message) {
  if (const auto* text = std::get_if<Label>(&message))
    labels_[text->guid] = text->text.substr(0, kLongestLabel);
  if (const auto* type = std::get_if<EventClass>(&message)) class_names_[type->guid] = type->name;
  if (const auto* event = std::get_if<Event>(&message))
    events_.insert_or_assign(event->guid, *event);
  if (const auto* link = std::get_if<Relationship>(&message)) AddRelationship(*link);
}

void EntityGraph::AddRelationship(const Relationship& link) {
  const std::string_view attribute = TextOf(link.attribute);
  bool is_sound = true;
  if (link.type == Relationship::Type::kLabel) is_sound = AddLabel(link.head, attribute, link.tail);
  if (link.type == Relationship::Type::kRetention)
    is_sound = AddRetention(link.head, link.tail, attribute);
  if (link.type == Relationship::Type::kExecution)
    is_sound = AddEvent(link.head, link.tail, link.attribute);
  if (Workload* workload = attribute == label::kFuses ? Find(workloads, link.head) : nullptr)
    workload->fused.insert(link.tail);
  if (!is_sound) ++dangling;
}

bool EntityGraph::AddLabel(Guid entity, std::string_view attribute, Guid label) {
  if (attribute.empty() || !labels_.contains(label)) return false;
  const std::string_view text = TextOf(label);
  if (attribute == label::kType) {
    if (text == label::kNetwork) networks.try_emplace(entity);
    if (text == label::kLayer) layers.try_emplace(entity);
    if (text == label::kWorkload) workloads.try_emplace(entity);
    if (text == label::kInference || text == label::kExecution)
      activities.try_emplace(entity, Activity{.is_inference = text == label::kInference,
                                              .is_within_period = is_within_period});
  } else if (attribute == label::kBackend) {
    workloads[entity].backend = text;
  } else if (std::string* name = Find(networks, entity)) {
    if (attribute == label::kName) *name = text;
  } else {
    // Arm NN names a layer before it says that it is one.
    for (const std::string_view known : {label::kName, label::kIndex, label::kOperator}) {
      if (attribute == known) layers[entity].labels[known] = text;
    }
  }
  return true;
}

bool EntityGraph::AddRetention(Guid head, Guid tail, std::string_view meaning) {
  Activity* activity = Find(activities, tail);
  Layer* layer = Find(layers, tail);
  if (meaning == label::kExecutionOf && activity != nullptr) {
    activity->of = head;
  } else if (meaning == label::kConnection && layer != nullptr) {
    layer->inputs.insert(head);
  } else if (meaning == label::kChild && activity != nullptr) {
    activity->inference = head;
  } else if (meaning == label::kChild && layer != nullptr) {
    if (layer->networks.insert(head).second) layer_order.emplace_back(head, tail);
    networks.try_emplace(head);
  } else if (meaning == label::kChild && workloads.contains(tail)) {
    if (!workloads[tail].layer) new_children_.emplace_back(head, tail);
  } else {
    return !meaning.empty() && meaning != label::kExecutionOf && meaning != label::kConnection &&
           meaning != label::kChild;
  }
  return true;
}

bool EntityGraph::AddEvent(Guid entity, Guid guid, Guid event_class) {
  const auto event = events_.extract(guid);
  const Guid* class_name = Find(class_names_, event_class);
  Activity* activity = Find(activities, entity);
  if (!event || class_name == nullptr || event.mapped().time_ns >= kMaxTimeNs) return false;
  if (activity == nullptr) return networks.contains(entity);
  const Nanos time(event.mapped().time_ns);
  if (TextOf(*class_name) == label::kEnd) activity->end = time;
  if (TextOf(*class_name) != label::kStart) return true;
  activity->begin = time;
  activity->thread = static_cast<std::uint32_t>(event.mapped().thread);
  return true;
}

// Switched on after a load, Arm NN gives every layer all of the network's workloads. Both lists are
// in order of execution, so the k-th workload is the k-th layer's.
void EntityGraph::SettleWorkloads() {
  std::unordered_map<Guid, std::vector<Guid>> parents;
  std::unordered_map<Guid, std::size_t> child_counts;
  std::map<std::pair<Guid, Guid>, std::size_t> positions;
  for (const auto& [layer, workload] : std::exchange(new_children_, {})) {
    if (!positions.try_emplace({layer, workload}, child_counts[layer]).second) continue;
    ++child_counts[layer];
    parents[workload].push_back(layer);
  }
  for (const auto& [guid, candidates] : parents) {
    Workload& workload = workloads[guid];
    if (candidates.size() == 1) {
      workload.layer = candidates.front();
    } else if (candidates.size() == child_counts[candidates.front()]) {
      workload.layer = candidates[positions[{candidates.front(), guid}]];
      workload.link = Link::kInferred;
    }
  }
}

}  // namespace opline::armnn
