#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "format/container.h"
#include "format/descriptions.h"
#include "profile/profile.h"

namespace opline {

inline std::uint64_t SourceKey(format::SourceId source, std::uint32_t id) {
  return std::uint64_t{source} << 32 | id;
}

// Gives each source's own ids their place in the profile, and fills in their descriptions.
// Events may name an id before its description has been read, or although it was lost.
class Catalog {
 public:
  explicit Catalog(Profile& profile) : profile_(profile) {}

  ModelId FindModel(format::SourceId source, std::uint32_t id);
  StepId FindStep(format::SourceId source, std::uint32_t id);
  NameId FindName(format::SourceId source, std::uint32_t id);
  CounterId FindCounter(format::SourceId source, std::uint32_t id);
  InputsId FindInputs(format::SourceId source, std::uint32_t id);
  // The step that stands for a blocking call or a job of this name at this place.
  StepId FindStandIn(NameId name, const Place& place, bool waits);

  void Add(format::SourceId source, std::uint32_t serial, format::Descriptions descriptions);
  // Applies the descriptions in the order in which they were written.
  void Finish();
  // Call it last, once kernels and jobs know their places.
  void PlaceLooseWork();

 private:
  void Apply(format::SourceId source, const format::Descriptions& descriptions);
  void AddLayer(format::SourceId source, const format::LayerInfo& info);
  void DescribeStep(format::SourceId source, const format::StepInfo& info, Step& step);
  void AddEdge(format::SourceId source, const format::Edge& edge);
  void DescribeStandIns();
  ModelId LooseModel();
  void MergeEqualPhases();

  Profile& profile_;
  std::map<std::uint32_t, std::pair<format::SourceId, format::Descriptions>> by_serial_;
  // Keyed by source and id.
  std::unordered_map<std::uint64_t, ModelId> models_;
  std::unordered_map<std::uint64_t, StepId> steps_;
  std::unordered_map<std::uint64_t, NameId> names_;
  std::unordered_map<std::uint64_t, CounterId> counters_;
  std::unordered_map<std::uint64_t, InputsId> inputs_;
  std::map<std::tuple<NameId, std::optional<StepId>, std::optional<ModelId>, bool>, StepId>
      stand_ins_;
  std::unordered_map<std::uint64_t, std::pair<ModelId, NodeId>> layers_;
  std::unordered_map<std::uint64_t, const format::StepInfo*> step_infos_;
  std::map<std::pair<ModelId, std::string>, TensorId> tensors_;
  std::set<std::pair<std::uint64_t, std::string>> said_;
};

}  // namespace opline
