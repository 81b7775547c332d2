#include "importers/armnn/networks.h"

#include <algorithm>

#include "importers/armnn/layer_table.h"
#include "profile/intervals.h"

namespace opline::armnn {
namespace {

using Activity = EntityGraph::Activity;

constexpr std::string_view kGpuBackend = "GpuAcc";
constexpr const char* kPairedByOrder =
    "the timeline began after the network was loaded, so steps are matched to layers by their "
    "order; m_TimelineEnabled makes it exact";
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
      models_[guid] = profile_.models.Add(
          {.name = name.empty() ? client_.process : name,
           .runtime = client_.product,
           .properties = {{"software", client_.software_version}, {"timer", "runtime's timeline"}},
           .links_given = true});
    }
    AddLayers();
    if (client_.product != kOwnProduct) FindWaitingLayers();
    FindWholeInferences();
    std::vector<TimedInterval> intervals;
    std::size_t unfinished = 0, lacking = 0;
    for (const auto& [guid, activity] : graph_.activities) {
      if (!activity.is_inference) {
        const bool counts = activity.inference ? whole_.contains(*activity.inference)
                                               : client_.product == kOwnProduct;
        if (const auto step = counts && IsWhole(activity) ? StepOf(activity) : std::nullopt)
          intervals.push_back({activity.thread, *activity.begin, *activity.end, *step});
      } else if (whole_.contains(guid)) {
        intervals.push_back(
            {activity.thread, *activity.begin, *activity.end, models_.at(*activity.of)});
      } else {
        ++(activity.end ? lacking : unfinished);
      }
    }
    AddIntervals(std::move(intervals), lane);
    Explain(lacking > 0 || unfinished > (was_cut ? 1 : 0));
  }

 private:
  void AddLayers() {
    std::map<Guid, LayerTable> tables;
    for (const auto& [network, model] : models_)
      tables.try_emplace(network, profile_.models[model].graph);
    for (const Guid guid : graph_.layer_order) {
      const EntityGraph::Layer& layer = graph_.layers.at(guid);
      auto labels = layer.labels;
      nodes_[guid] =
          tables.at(*layer.network)
              .Add(labels[label::kName], labels[label::kOperator], labels[label::kIndex]);
    }
    for (const Guid guid : graph_.layer_order) {
      const EntityGraph::Layer& layer = graph_.layers.at(guid);
      for (const Guid input : layer.inputs) {
        if (IsLayerOf(input, *layer.network))
          tables.at(*layer.network).Connect(nodes_[input].back(), nodes_[guid].front());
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

  bool IsLayerOf(Guid layer, Guid network) const {
    return nodes_.contains(layer) && graph_.layers.at(layer).network == network;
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
      if (!activity.is_inference || !IsWhole(activity) || !models_.contains(*activity.of) ||
          damaged.contains(guid))
        continue;
      if (client_.product == kOwnProduct || lasting[guid] == usual[*activity.of])
        whole_.insert(guid);
    }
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

  // An input or output gets a new workload for every inference, so steps go by layer.
  std::optional<StepId> StepOf(const Activity& execution) {
    const EntityGraph::Workload* workload = WorkloadOf(execution);
    if (workload == nullptr) return std::nullopt;
    const bool has_layer = workload->layer && nodes_.contains(*workload->layer);
    if (!has_layer && !execution.inference) return std::nullopt;
    const auto [entry, is_new] = steps_.try_emplace(
        {has_layer ? *workload->layer : *execution.of, workload->backend, workload->fused});
    if (!is_new) return entry->second;
    const Guid network = has_layer ? *graph_.layers.at(*workload->layer).network
                                   : *graph_.activities.at(*execution.inference).of;
    Step step{.model = models_.at(network),
              .name = "workload " + std::to_string(*execution.of),
              .backend = workload->backend,
              .link = workload->link};
    if (has_layer) {
      auto labels = graph_.layers.at(*workload->layer).labels;
      step.name = labels[label::kName];
      step.kind = StepKind::kLayer;
      step.layers = nodes_[*workload->layer];
      step.waits = waiting_.contains(*workload->layer);
      if (workload->link == Link::kInferred) Warn(step.model, kPairedByOrder);
      if (step.waits) Warn(step.model, kWaitIsInferred);
    }
    for (const Guid layer : workload->fused) {
      if (has_layer && IsLayerOf(layer, network)) step.layers.push_back(nodes_[layer].front());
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
    profile_.NoteLoss("packets of '" + client_.process +
                      "' are missing, as when its reader falls behind, and with them runs and "
                      "counter samples: only whole runs are reported");
  }

  const EntityGraph& graph_;
  const Metadata& client_;
  Profile& profile_;
  std::map<Guid, ModelId> models_;
  std::unordered_map<Guid, std::vector<NodeId>> nodes_;  // By layer.
  std::set<Guid> whole_;
  std::map<std::tuple<Guid, std::string, std::set<Guid>>, StepId> steps_;
  std::set<Guid> waiting_;  // Layers.
};

}  // namespace

void AddNetworks(const EntityGraph& graph, const Metadata& client, bool was_cut, Profile& profile,
                 TimelineBuilder::Lane& lane) {
  NetworkBuilder(graph, client, profile).Build(was_cut, lane);
}

}  // namespace opline::armnn
