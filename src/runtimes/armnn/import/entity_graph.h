#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/units.h"
#include "profile/profile.h"
#include "runtimes/armnn/abi/timeline.h"

namespace opline::armnn {

// What a client's timeline has said so far. Anything may be declared again, and after lost packets
// anything may be missing.
class EntityGraph {
 public:
  struct Layer {
    std::set<Guid> networks;  // One description can be loaded several times.
    std::map<std::string_view, std::string> labels;
    std::set<Guid> inputs;
  };
  struct Workload {
    std::string backend;
    std::optional<Guid> layer;
    Link link = Link::kExact;
    std::set<Guid> fused;
  };
  // An inference, or an execution of a workload.
  struct Activity {
    bool is_inference = false;
    std::optional<Guid> of{};  // The network or workload.
    std::optional<Guid> inference{};
    std::optional<Nanos> begin{};
    std::optional<Nanos> end{};
    std::uint32_t thread = 0;
    bool is_within_period = true;
  };

  void Add(const Message& message);
  // Decides which layer each new workload belongs to. Call it where a description is surely over.
  void SettleWorkloads();

  std::map<Guid, std::string> networks;  // With their names.
  std::map<Guid, Layer> layers;
  std::vector<std::pair<Guid, Guid>> layer_order;  // Networks and their layers.
  std::unordered_map<Guid, Workload> workloads;
  std::map<Guid, Activity> activities;
  bool is_within_period = true;  // For activities declared from now on.
  std::size_t dangling = 0;      // Links to what was never declared.

 private:
  std::string_view TextOf(Guid label) const;
  void AddRelationship(const Relationship& link);
  bool AddLabel(Guid entity, std::string_view attribute, Guid label);
  bool AddRetention(Guid head, Guid tail, std::string_view meaning);
  bool AddEvent(Guid entity, Guid event, Guid event_class);

  std::unordered_map<Guid, std::string> labels_;
  std::unordered_map<Guid, Guid> class_names_;
  std::unordered_map<Guid, Event> events_;           // Until they are linked.
  std::vector<std::pair<Guid, Guid>> new_children_;  // Layers and their workloads, in order.
};

}  // namespace opline::armnn
