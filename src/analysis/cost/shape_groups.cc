#include "analysis/cost/shape_groups.h"

#include <bit>
#include <cmath>
#include <map>

#include "base/id_map.h"

namespace opline {
namespace {

// With only its leading bits.
std::int64_t Rounded(std::int64_t size, int bits) {
  const int dropped = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size))) - bits;
  return size > 0 && dropped > 0 ? size >> dropped << dropped : size;
}

ShapeGroup MergeIntoOne(const Profile& profile, const std::vector<const ShapeGroup*>& members) {
  const auto size_of = [&](const ShapeGroup* group) {
    double sum = 0;
    for (const std::int64_t size : profile.sizes[profile.runs[group->example].shape_sizes])
      sum += static_cast<double>(size);
    return sum;
  };
  ShapeGroup merged;
  double total = 0;
  for (const ShapeGroup* group : members) {
    merged.read_runs += group->read_runs;
    merged.unread_runs += group->unread_runs;
    total += size_of(group) * (group->read_runs + group->unread_runs);
  }
  const double mean = total / (merged.read_runs + merged.unread_runs);
  const auto distance = [&](const ShapeGroup* group) { return std::abs(size_of(group) - mean); };
  merged.example = (*std::ranges::min_element(members, {}, distance))->example;
  return merged;
}

std::vector<ShapeGroup> Merge(const Profile& profile, const std::vector<ShapeGroup>& groups,
                              std::size_t most) {
  constexpr int kMostBits = 8;
  std::map<std::pair<ShapesId, Sizes>, std::vector<const ShapeGroup*>> alike;
  for (int bits = kMostBits; bits > 0; --bits) {
    alike.clear();
    for (auto group = groups.begin(); group != groups.end() && (alike.size() <= most || bits == 1);
         ++group) {
      const Run& run = profile.runs[group->example];
      Sizes sizes = profile.sizes[run.shape_sizes];
      for (std::int64_t& size : sizes) size = Rounded(size, bits);
      alike[{run.shapes.value_or(ShapesId()), std::move(sizes)}].push_back(&*group);
    }
    if (alike.size() <= most) break;
  }
  std::vector<ShapeGroup> merged;
  merged.reserve(alike.size());
  for (const auto& [key, members] : alike) merged.push_back(MergeIntoOne(profile, members));
  return merged;
}

}  // namespace

ShapeGroups GroupRunsByShapes(const Profile& profile, const Selection& selection,
                              std::size_t most) {
  IdMap<std::uint64_t, RunId> by_inputs;
  for (const RunId id : profile.runs.ids()) {
    const Run& run = profile.runs[id];
    if (run.shapes && run.inputs && run.model == selection.model) by_inputs[run.inputs_key()] = id;
  }
  ShapeGroups groups;
  IdMap<std::uint64_t, std::size_t> positions;
  for (const RunId id : selection.runs) {
    const Run run = profile.runs[id];
    const RunId* example = run.shapes ? &id : by_inputs.Find(run.inputs_key());
    groups.miss_runs = groups.miss_runs || example == nullptr;
    if (example == nullptr) continue;
    const Run read = profile.runs[*example];
    const std::uint64_t key = static_cast<std::uint64_t>(read.shapes.value_or(ShapesId())) << 32 |
                              static_cast<std::uint32_t>(read.shape_sizes);
    const std::size_t position = positions.Get(key, [&] {
      groups.list.push_back({*example});
      return groups.list.size() - 1;
    });
    ++(run.shapes ? groups.list[position].read_runs : groups.list[position].unread_runs);
  }
  groups.are_merged = groups.list.size() > most;
  if (groups.are_merged) groups.list = Merge(profile, groups.list, most);
  return groups;
}

}  // namespace opline
