#include "runtimes/armnn/import/networks.h"

#include <algorithm>

#include "profile/intervals.h"
#include "runtimes/armnn/abi/layers.h"
#include "runtimes/armnn/import/layer_table.h"
#include "runtimes/armnn/resolve/layer_names.h"

namespace opline::armnn {
namespace {

using Activity = EntityGraph::Activity;

constexpr std::string_view kGpuBackend = "GpuAcc";
constexpr const char* kPairedByOrder =
    "the timeline began after the network was loaded, so steps are matched to layers by their "
    "order; m_TimelineEnabled makes it exact";
constexpr const char* kDescriptionIsPartial =
    "part of the network's description never came, so some workloads have no layer; "
    "m_TimelineEnabled sends it at a calmer time";
constexpr const char* kWaitIsInferred =
    "this format does not mark waiting: the time of a copy from the GPU is taken to be that";

bool IsWhole(const Activity& activity) {
  return activity.of && activity.begin && activity.end >= activity.begin;
}

class NetworkBuilder {
 public:
  NetworkBuilder(const EntityGraph& graph, const Metadata& client, Profile& profile)
      : graph_(graph), client_(client), profile_(profile) {}

  void Build(bool was_cut, TimelineBuilder::Lane& lane) {
    for (const auto& [guid, name] : graph_.networks) {
      models_[guid] = profile_.models.Add({.name = name.empty() ? client_.process : name,
                                           .runtime = client_.product,
                                           .properties = {{"software", client_.software_version},
                                                          {"timer", "runtime's timeline"}}});
    }
    if (client_.product != kOwnProduct) FindAddedLayers();
    AddLayers();
    if (client_.product != kOwnProduct) FindWaitingLayers();
    FindWholeInferences();
    if (client_.product != kOwnProduct) FindOverloadedLayers();
    std::vector<TimedInterval> intervals;
    for (const auto& [guid, activity] : graph_.activities) {
      if (activity.is_inference && whole_.contains(guid)) {
        intervals.push_back(
            {activity.thread, *activity.begin, *activity.end, models_.at(*activity.of)});
      } else if (!activity.is_inference && IsWhole(activity)) {
        const bool counts = activity.inference
                                ? whole_.contains(*activity.inference)
                                : client_.product == kOwnProduct && activity.is_within_period;
        if (const auto step = counts ? StepOf(activity) : std::nullopt)
          intervals.push_back({activity.thread, *activity.begin, *activity.end, *step});
      }
    }
    AddIntervals(std::move(intervals), lane);
    Explain(HasPartialRuns(was_cut));
  }

 private:
  // The workloads of inputs and outputs only copy. A stream has no types, so those are known by
  // having nothing before them or nothing after.
  void FindAddedLayers() {
    std::set<Guid> consumed;
    for (const auto& [guid, layer] : graph_.layers)
      consumed.insert(layer.inputs.begin(), layer.inputs.end());
    for (const auto& [guid, layer] : graph_.layers) {
      const auto label = layer.labels.find(label::kName);
      const std::string name = label != layer.labels.end() ? label->second : "";
      const bool is_an_end = layer.inputs.empty() == consumed.contains(guid);
      if (IsAddedLayer("", name) || (is_an_end && OperatorsNamedIn(name).empty()))
        added_.insert(guid);
    }
  }

  void AddLayers() {
    std::map<Guid, LayerTable> tables;
    for (const auto& [network, model] : models_)
      tables.try_emplace(network, profile_.models[model].graph);
    for (const auto& [network, guid] : graph_.layer_order) {
      auto labels = graph_.layers.at(guid).labels;
      nodes_[{network, guid}] = tables.at(network).Add(
          labels[label::kName], labels[label::kOperator], labels[label::kIndex]);
    }
    for (const auto& [network, guid] : graph_.layer_order) {
      for (const Guid input : graph_.layers.at(guid).inputs) {
        if (nodes_.contains({network, input}))
          tables.at(network).Connect(nodes_[{network, input}].back(),
                                     nodes_[{network, guid}].front());
      }
    }
    for (auto& [network, table] : tables) table.Finish();
  }

  // Outputs, and the copies that Arm NN names "[ from (0) -> to (0) ]", wait for all that is
  // queued.
  void FindWaitingLayers() {
    std::set<Guid> on_gpu, consumed;
    for (const auto& [guid, workload] : graph_.workloads) {
      if (workload.layer && workload.backend == kGpuBackend) on_gpu.insert(*workload.layer);
    }
    for (const auto& [guid, layer] : graph_.layers)
      consumed.insert(layer.inputs.begin(), layer.inputs.end());
    for (const auto& [guid, layer] : graph_.layers) {
      const auto name = layer.labels.find(label::kName);
      const bool copies = !consumed.contains(guid) ||
                          (name != layer.labels.end() && name->second.starts_with("[ "));
      if (copies && layer.inputs.size() == 1 && on_gpu.contains(*layer.inputs.begin()))
        waiting_.insert(guid);
    }
  }

  // Arm NN runs one workload for each layer. A late description that breaks off after one layer
  // gives that layer all of them.
  void FindOverloadedLayers() {
    std::map<std::pair<Guid, Guid>, Guid> workloads;  // By inference and layer.
    for (const auto& [guid, activity] : graph_.activities) {
      const EntityGraph::Workload* workload = WorkloadOf(activity);
      if (workload == nullptr || !workload->layer || !activity.inference) continue;
      const auto first =
          workloads.try_emplace({*activity.inference, *workload->layer}, *activity.of);
      if (first.first->second != *activity.of) overloaded_.insert(*workload->layer);
    }
  }

  const EntityGraph::Workload* WorkloadOf(const Activity& execution) const {
    const auto found = execution.of ? graph_.workloads.find(*execution.of) : graph_.workloads.end();
    return found == graph_.workloads.end() ? nullptr : &found->second;
  }

  // A packet from the middle of an inference can be lost without a trace. But Arm NN has no
  // branches, so each inference runs the same workloads, apart from those made for its inputs and
  // outputs.
  void FindWholeInferences() {
    std::unordered_map<Guid, std::size_t> uses, lasting;
    std::set<Guid> damaged;
    for (const auto& [guid, activity] : graph_.activities) {
      if (!activity.is_inference && activity.of) ++uses[*activity.of];
    }
    for (const auto& [guid, activity] : graph_.activities) {
      if (activity.is_inference || !activity.inference) continue;
      if (!IsWhole(activity) || WorkloadOf(activity) == nullptr)
        damaged.insert(*activity.inference);
      if (activity.of && uses[*activity.of] > 1) ++lasting[*activity.inference];
    }
    std::map<Guid, std::size_t> usual;
    for (const auto& [guid, activity] : graph_.activities) {
      if (activity.is_inference && activity.of)
        usual[*activity.of] = std::max(usual[*activity.of], lasting[guid]);
    }
    for (const auto& [guid, activity] : graph_.activities) {
      if (!activity.is_inference || !activity.is_within_period || !IsWhole(activity) ||
          !models_.contains(*activity.of) || damaged.contains(guid))
        continue;
      if (client_.product == kOwnProduct || lasting[guid] == usual[*activity.of])
        whole_.insert(guid);
    }
  }

  // A cut leaves the last inference of each thread unfinished, and that is no loss.
  bool HasPartialRuns(bool was_cut) const {
    std::map<std::uint32_t, Guid> last;  // By thread.
    for (const auto& [guid, activity] : graph_.activities) {
      if (activity.is_inference && activity.is_within_period) last[activity.thread] = guid;
    }
    return std::any_of(graph_.activities.begin(), graph_.activities.end(), [&](const auto& entry) {
      const auto& [guid, activity] = entry;
      if (!activity.is_inference || !activity.is_within_period || whole_.contains(guid))
        return false;
      return !was_cut || activity.end || last[activity.thread] != guid;
    });
  }

  // All that is left of an inference that fitted into one lost packet are the workloads that were
  // made for its inputs and outputs.
  bool HasIdleWorkloads() const {
    std::unordered_map<Guid, Guid> last_used;  // By layer.
    std::set<Guid> used;
    for (const auto& [guid, activity] : graph_.activities) {
      const EntityGraph::Workload* workload = WorkloadOf(activity);
      if (workload == nullptr || !workload->layer) continue;
      used.insert(*activity.of);
      last_used[*workload->layer] = *activity.of;
    }
    return std::any_of(graph_.workloads.begin(), graph_.workloads.end(), [&](const auto& entry) {
      const auto& [guid, workload] = entry;
      return workload.layer && !used.contains(guid) && guid < last_used[*workload.layer];
    });
  }

  std::optional<Guid> NetworkOf(const Activity& execution,
                                const EntityGraph::Workload& workload) const {
    if (execution.inference) return graph_.activities.at(*execution.inference).of;
    const auto layer = workload.layer ? graph_.layers.find(*workload.layer) : graph_.layers.end();
    if (layer == graph_.layers.end() || layer->second.networks.empty()) return std::nullopt;
    return *layer->second.networks.begin();
  }

  // An input or output gets a new workload for every inference, so steps go by layer.
  std::optional<StepId> StepOf(const Activity& execution) {
    const EntityGraph::Workload* workload = WorkloadOf(execution);
    if (workload == nullptr) return std::nullopt;
    const std::optional<Guid> network = NetworkOf(execution, *workload);
    if (!network) return std::nullopt;
    const bool has_layer = workload->layer && nodes_.contains({*network, *workload->layer}) &&
                           !overloaded_.contains(*workload->layer);
    const auto [entry, is_new] =
        steps_.try_emplace({*network, has_layer ? *workload->layer : *execution.of,
                            workload->backend, workload->fused});
    if (!is_new) return entry->second;
    Step step{.model = models_.at(*network),
              .name = "workload " + std::to_string(*execution.of),
              .backend = workload->backend,
              .link = workload->link};
    if (has_layer) {
      auto labels = graph_.layers.at(*workload->layer).labels;
      step.name = labels[label::kName];
      step.kind = added_.contains(*workload->layer) ? StepKind::kInserted : StepKind::kLayer;
      if (step.kind == StepKind::kLayer) step.layers = nodes_[{*network, *workload->layer}];
      if (step.name.starts_with("Constant:")) step.type = "Constant";
      step.waits = waiting_.contains(*workload->layer);
      if (workload->link == Link::kInferred) Warn(step.model, kPairedByOrder);
      if (step.waits) Warn(step.model, kWaitIsInferred);
    } else {
      Warn(step.model, kDescriptionIsPartial);
    }
    for (const Guid layer : workload->fused) {
      if (has_layer && nodes_.contains({*network, layer}))
        step.layers.push_back(nodes_[{*network, layer}].front());
    }
    step.launch_only = step.backend == kGpuBackend && !step.waits;
    return entry->second = profile_.steps.Add(std::move(step));
  }

  void Warn(ModelId model, const char* text) {
    std::vector<std::string>& warnings = profile_.models[model].warnings;
    if (std::find(warnings.begin(), warnings.end(), text) == warnings.end())
      warnings.emplace_back(text);
  }

  void Explain(bool has_partial_runs) {
    if (!has_partial_runs && graph_.dangling == 0 &&
        (client_.product == kOwnProduct || !HasIdleWorkloads()))
      return;
    profile_.NoteLoss(
        client_.product == kOwnProduct && graph_.dangling == 0
            ? "a run of '" + client_.process +
                  "' never ended, because it failed or events are missing: only whole runs are "
                  "reported"
            : "packets of '" + client_.process +
                  "' are missing, as when its reader falls behind, and with them runs and "
                  "counter samples: only whole runs are reported");
  }

  const EntityGraph& graph_;
  const Metadata& client_;
  Profile& profile_;
  std::map<Guid, ModelId> models_;
  std::map<std::pair<Guid, Guid>, std::vector<NodeId>> nodes_;  // By network and layer.
  std::set<Guid> whole_;
  std::map<std::tuple<Guid, Guid, std::string, std::set<Guid>>, StepId> steps_;
  std::set<Guid> added_, waiting_, overloaded_;  // Layers.
};

}  // namespace

void AddNetworks(const EntityGraph& graph, const Metadata& client, bool was_cut, Profile& profile,
                 TimelineBuilder::Lane& lane) {
  NetworkBuilder(graph, client, profile).Build(was_cut, lane);
}

}  // namespace opline::armnn
