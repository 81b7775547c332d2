#include "replay/catalog.h"

#include <fmt/core.h>

namespace opline::replay {

Catalog::Catalog(const std::vector<DescriptionBatch>& batches, const Pools& pools, Profile& profile)
    : profile_(&profile), growing_(&profile), pools_(&pools) {
  for (const auto& [source, descriptions] : batches) {
    for (const format::StepInfo& info : descriptions.steps)
      step_infos_[SourceKey(source, info.id)] = &info;
  }
}

Catalog Catalog::Settled() const { return {ids_, nullptr}; }

Catalog Catalog::ForReplayOf(const Profile& profile) const { return {ids_, &profile}; }

ModelId Catalog::FindModel(format::SourceId source, std::uint32_t id) {
  return ids_->models.Get(SourceKey(source, id), [&] {
    if (pools_->IsCopy(source, id)) {
      const std::uint64_t shared = pools_->Shared(source, id);
      return FindModel(SourceOfKey(shared), IdOfKey(shared));
    }
    return growing_->models.Add({.name = "(no model)"});
  });
}

StepId Catalog::AddStep(format::SourceId source, std::uint32_t id) {
  if (pools_->IsCopy(source, id)) {
    const std::uint64_t shared = pools_->Shared(source, id);
    return FindStep(SourceOfKey(shared), IdOfKey(shared));
  }
  const auto found = step_infos_.find(SourceKey(source, id));
  const format::StepInfo* info = found == step_infos_.end() ? nullptr : found->second;
  step_sources_.Add({source, info});
  return growing_->steps.Add({.model = FindModel(source, info != nullptr ? info->model : 0),
                              .name = fmt::format("step {}", id)});
}

NameId Catalog::FindName(format::SourceId source, std::uint32_t id) {
  if (id == 0) return kNoName;
  return ids_->names.Get(SourceKey(source, id),
                         [&] { return growing_->names.Add(fmt::format("name {}", id)); });
}

CounterId Catalog::FindCounter(format::SourceId source, std::uint32_t id) {
  return ids_->counters.Get(SourceKey(source, id), [&] { return growing_->counters.Add({}); });
}

InputsId Catalog::FindInputs(format::SourceId source, std::uint32_t id) {
  return ids_->inputs.Get(SourceKey(source, id), [&] { return growing_->inputs.Add({}); });
}

ShapesId Catalog::FindShapes(format::SourceId source, std::uint32_t id) {
  return ids_->shapes.Get(SourceKey(source, id), [&] { return growing_->shapes.Add({}); });
}

std::optional<ShapesId> Catalog::ShapesInUse(format::SourceId source, std::uint32_t id) const {
  const ShapesId* found = ids_->shapes.Find(SourceKey(source, id));
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

SiteId Catalog::FindSite(std::uint32_t id) {
  return ids_->sites.Get(id, [&] { return growing_->sites.Add({}); });
}

std::optional<SiteId> Catalog::SiteInUse(std::uint32_t id) const {
  const SiteId* found = ids_->sites.Find(id);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

SizesId Catalog::FindSizes(std::span<const std::uint64_t> sizes) {
  if (sizes.empty()) return {};
  const Sizes wanted(sizes.begin(), sizes.end());
  std::uint64_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(sizes.data()), sizes.size_bytes()});
  for (;; ++hash) {
    const SizesId id = sizes_.Get(hash, [&] { return growing_->sizes.Add(wanted); });
    if (growing_->sizes[id] == wanted) return id;
  }
}

ScopeId Catalog::FindScope(std::optional<ScopeId> parent, NameId name) {
  const std::uint64_t above = parent ? static_cast<std::uint64_t>(*parent) + 1 : 0;
  return ids_->scopes.Get(above << 32 | static_cast<std::uint32_t>(name), [&] {
    return growing_->scopes.Add({parent, name});
  });
}

StepId Catalog::FindStandIn(NameId name, const Place& place, bool waits) {
  std::optional<ModelId> model;
  if (!place.step && place.run != kNoRun) model = profile_->runs[place.run].model;
  const std::tuple key{name, place.step, model, waits};
  if (const auto found = ids_->stand_ins.find(key); found != ids_->stand_ins.end())
    return found->second;
  step_sources_.Add({.stand_in_name = name});
  return ids_->stand_ins[key] =
             growing_->steps.Add({.model = place.step ? profile_->steps[*place.step].model
                                                      : model.value_or(kLooseModel),
                                  .waits = waits,
                                  .stand_in = true,
                                  .parent = place.step});
}

}  // namespace opline::replay
