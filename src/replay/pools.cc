#include "replay/pools.h"

#include <algorithm>
#include <map>
#include <string>

#include "base/proto.h"

namespace opline::replay {
namespace {

// One worker's account of a model, without the ids that it happened to use.
struct Member {
  format::Descriptions content;
  std::map<std::string, std::string> properties;
  std::vector<std::uint32_t> layers;
  std::unordered_map<std::uint32_t, std::uint32_t> layer_positions;
  std::map<std::uint32_t, const format::StepInfo*> steps;
};
using Members = std::map<std::uint64_t, Member>;  // By source and model.

std::map<format::SourceId, std::uint64_t> FamiliesOfSeveral(
    const std::vector<DescriptionBatch>& batches) {
  std::map<format::SourceId, std::uint64_t> families;
  for (const auto& [source, descriptions] : batches) {
    if (descriptions.process) families[source] = descriptions.process->family;
  }
  std::map<std::uint64_t, int> sizes;
  for (const auto& [source, family] : families) ++sizes[family];
  std::erase_if(families, [&](const auto& entry) { return sizes[entry.second] == 1; });
  return families;
}

void AddToMembers(format::SourceId source, const format::Descriptions& all, Members& members) {
  const auto member = [&](std::uint32_t& model) -> Member& {
    return members[SourceKey(source, std::exchange(model, 0))];
  };
  for (format::ModelInfo info : all.models) member(info.id).content.models.push_back(info);
  for (format::GraphFile file : all.graphs) member(file.model).content.graphs.push_back(file);
  for (format::BackendInfo info : all.backends) member(info.model).content.backends.push_back(info);
  for (format::Property info : all.properties) member(info.model).properties[info.key] = info.value;
  for (const format::StepInfo& info : all.steps)
    members[SourceKey(source, info.model)].steps[info.id] = &info;
  for (format::LayerInfo info : all.layers) {
    Member& owner = member(info.model);
    owner.layer_positions[info.id] = static_cast<std::uint32_t>(owner.layers.size());
    owner.layers.push_back(std::exchange(info.id, 0));
    owner.content.layers.push_back(std::move(info));
  }
}

std::string SignatureOf(Member& member) {
  for (const auto& [key, value] : member.properties)
    member.content.properties.push_back({0, key, value});
  return proto::Encode(std::exchange(member.content, {}));
}

// A step that names its layers may be one of several, for different shapes. The shapes of any other
// are only those of some run, in which workers may differ.
std::map<std::pair<std::string, int>, std::uint32_t> StepsBySignature(const Member& member) {
  const auto signature = [&](format::StepInfo step, bool with_shapes) {
    step.id = step.model = step.shapes_for = 0;
    for (std::uint32_t& layer : step.layers) {
      const auto found = member.layer_positions.find(layer);
      layer = found == member.layer_positions.end() ? UINT32_MAX : found->second;
    }
    if (!with_shapes) step.inputs.clear(), step.outputs.clear();
    return proto::Encode(step);
  };
  std::map<std::string, int> uses;
  std::map<std::pair<std::string, int>, std::uint32_t> steps;
  for (const auto& [id, step] : member.steps) {
    const std::string text = signature(*step, !step->layers.empty());
    steps[{text, uses[text]++}] = id;
  }
  return steps;
}

}  // namespace

Pools::Pools(const std::vector<DescriptionBatch>& batches, const std::set<std::uint64_t>& apart,
             std::optional<std::size_t> leading_pid) {
  const std::map<format::SourceId, std::uint64_t> families = FamiliesOfSeveral(batches);
  Members members;
  std::optional<format::SourceId> leader;
  for (const auto& [source, descriptions] : batches) {
    if (families.contains(source)) AddToMembers(source, descriptions, members);
    if (descriptions.process && descriptions.process->pid == leading_pid) leader = source;
  }
  struct Pool {
    std::uint64_t model;
    std::map<std::pair<std::string, int>, std::uint64_t> steps{};
  };
  // A worker may have several sessions of one model. Its second is pooled with the others' second.
  std::map<std::pair<std::uint64_t, std::string>, std::vector<Pool>> pools;
  std::map<std::pair<format::SourceId, const void*>, std::size_t> uses;
  std::vector<std::uint64_t> keys;
  keys.reserve(members.size());
  for (const auto& [key, member] : members) keys.push_back(key);
  std::stable_partition(keys.begin(), keys.end(),
                        [&](std::uint64_t key) { return SourceOfKey(key) == leader; });
  for (const std::uint64_t key : keys) {
    Member& member = members.at(key);
    const format::SourceId source = SourceOfKey(key);
    if (member.content.models.empty()) continue;
    std::vector<Pool>& alike = pools[{families.at(source), SignatureOf(member)}];
    const std::size_t use = uses[{source, &alike}]++;
    if (use == alike.size()) alike.push_back({key});
    Pool& pool = alike[use];
    if (apart.contains(pool.model)) continue;
    for (auto& [signature, id] : StepsBySignature(member)) {
      const auto [first, is_new] = pool.steps.try_emplace(signature, SourceKey(source, id));
      if (!is_new) shared_[SourceKey(source, id)] = first->second;
    }
    if (pool.model == key) continue;
    models_.insert(shared_[key] = pool.model);
    const std::vector<std::uint32_t>& layers = members.at(pool.model).layers;
    for (std::size_t i = 0; i < layers.size(); ++i)
      shared_[SourceKey(source, member.layers[i])] = SourceKey(SourceOfKey(pool.model), layers[i]);
  }
}

}  // namespace opline::replay
