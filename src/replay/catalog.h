#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <unordered_map>

#include "base/id_map.h"
#include "profile/profile.h"
#include "replay/pools.h"

namespace opline::replay {

// Gives each source's own ids their place in the profile, as they are first met. Events may name an
// id whose description was lost.
class Catalog {
 public:
  // The model of synthetic steps outside any run, until Describe has made that model.
  static constexpr ModelId kLooseModel{UINT32_MAX};

  struct StepSource {
    format::SourceId source = 0;
    const format::StepInfo* info = nullptr;
    NameId stand_in_name = kNoName;
  };

  // It refers to all three until it is settled.
  Catalog(const std::vector<DescriptionBatch>& batches, const Pools& pools, Profile& profile);
  Catalog Settled() const;
  // Of a settled catalog. A replay meets the ids that the survey met, and so adds none.
  Catalog ForReplayOf(const Profile& profile) const;

  StepId FindStep(format::SourceId source, std::uint32_t id) {
    const std::uint64_t key = SourceKey(source, id);
    RecentStep& recent = recent_steps_[(id + kSourceStride * source) % kRecentSteps];
    if (recent.key != key || !recent.step) [[unlikely]]
      recent = {key, ids_->steps.Get(key, [&] { return AddStep(source, id); })};
    return *recent.step;
  }
  ModelId FindModel(format::SourceId source, std::uint32_t id);
  NameId FindName(format::SourceId source, std::uint32_t id);
  CounterId FindCounter(format::SourceId source, std::uint32_t id);
  InputsId FindInputs(format::SourceId source, std::uint32_t id);
  ShapesId FindShapes(format::SourceId source, std::uint32_t id);
  SiteId FindSite(std::uint32_t id);
  // Empty unless a sample has fallen there.
  std::optional<SiteId> SiteInUse(std::uint32_t id) const;
  // Empty unless a run has had them.
  std::optional<ShapesId> ShapesInUse(format::SourceId source, std::uint32_t id) const;
  SizesId FindSizes(std::span<const std::uint64_t> sizes);
  ScopeId FindScope(std::optional<ScopeId> parent, NameId name);
  // The synthetic step for a blocking call or a job of this name at this place.
  StepId FindStandIn(NameId name, const Place& place, bool waits);

  const StepSource& SourceOf(StepId step) const { return step_sources_[step]; }
  // These three go by SourceKey.
  bool IsDescribed(std::uint64_t step) const { return step_infos_.contains(step); }
  const IdMap<std::uint64_t, StepId>& steps() const { return ids_->steps; }
  const IdMap<std::uint64_t, ModelId>& models() const { return ids_->models; }

 private:
  struct Ids {
    // By source and id.
    IdMap<std::uint64_t, ModelId> models;
    IdMap<std::uint64_t, StepId> steps;
    IdMap<std::uint64_t, NameId> names;
    IdMap<std::uint64_t, CounterId> counters;
    IdMap<std::uint64_t, InputsId> inputs;
    IdMap<std::uint64_t, ShapesId> shapes;
    IdMap<std::uint32_t, SiteId> sites;
    IdMap<std::uint64_t, ScopeId> scopes;  // By parent and name.
    std::map<std::tuple<NameId, std::optional<StepId>, std::optional<ModelId>, bool>, StepId>
        stand_ins;
  };

  // A run's ids mostly count up, so by its id a step's entry lies next to the last one used. In a
  // hash table it would be anywhere.
  struct RecentStep {
    std::uint64_t key = 0;
    std::optional<StepId> step{};
  };
  static constexpr std::uint32_t kRecentSteps = 1 << 13, kSourceStride = 1021;

  Catalog(std::shared_ptr<Ids> ids, const Profile* profile)
      : ids_(std::move(ids)), profile_(profile) {}
  StepId AddStep(format::SourceId source, std::uint32_t id);

  std::shared_ptr<Ids> ids_ = std::make_shared<Ids>();
  std::vector<RecentStep> recent_steps_ = std::vector<RecentStep>(kRecentSteps);
  const Profile* profile_ = nullptr;
  Profile* growing_ = nullptr;
  const Pools* pools_ = nullptr;
  std::unordered_map<std::uint64_t, const format::StepInfo*> step_infos_;
  IdVector<StepId, StepSource> step_sources_;
  IdMap<std::uint64_t, SizesId> sizes_;  // By their hash.
};

}  // namespace opline::replay
