#include "analysis/pattern_rows.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/id_map.h"
#include "base/strings.h"

namespace opline {
namespace {

struct Block {
  double typical_ns = 0;
  double median_ns = 0;
};

std::string WithNumbers(std::string pattern, std::string_view block) {
  for (const std::string_view number : Split(block, ".")) {
    if (const std::size_t star = pattern.find('*'); star != std::string::npos)
      pattern.replace(star, 1, number);
  }
  return pattern;
}

// It must stand out both on average and in most runs, so that a stall cannot make it so.
std::optional<PooledBlocks::Odd> FindOddBlock(const Row& pattern,
                                              const std::map<std::string, Block>& blocks,
                                              double wall_ns) {
  constexpr std::size_t kFewestBlocks = 3;
  constexpr double kLeastRatio = 1.5, kLeastShare = 0.01;
  if (blocks.size() < kFewestBlocks) return std::nullopt;
  const auto middle_of = [&](double Block::*time) {
    std::vector<double> times;
    times.reserve(blocks.size());
    for (const auto& [name, block] : blocks) times.push_back(block.*time);
    std::ranges::sort(times);
    return std::max(times[times.size() / 2], 1.0);
  };
  const Block usual{middle_of(&Block::typical_ns), middle_of(&Block::median_ns)};
  const auto& [name, slowest] =
      *std::ranges::max_element(blocks, {}, [](auto& block) { return block.second.median_ns; });
  const double ratio = slowest.median_ns / usual.median_ns;
  if (ratio < kLeastRatio || slowest.typical_ns < kLeastRatio * usual.typical_ns ||
      slowest.typical_ns - usual.typical_ns < kLeastShare * wall_ns)
    return std::nullopt;
  return PooledBlocks::Odd{WithNumbers(pattern.name, name), name, ratio};
}

// The types that take a tenth of its time or more, the costliest first.
std::string TypesOf(const std::map<std::string, double>& by_type, double total_ns) {
  std::vector<std::pair<double, std::string_view>> ranked;
  ranked.reserve(by_type.size());
  for (const auto& [type, ns] : by_type) ranked.emplace_back(-ns, type);
  std::ranges::sort(ranked);
  std::vector<std::string_view> types;
  for (const auto& [minus_ns, type] : ranked) {
    if (types.empty() || -minus_ns >= total_ns / 10) types.push_back(type);
  }
  return Join(types, ", ");
}

}  // namespace

void DescribePatterns(const Profile& profile, const Selection& selection,
                      const std::vector<Row>& by_layer, double wall_ns,
                      std::vector<Row>& patterns) {
  constexpr std::size_t kFewestRuns = 3;
  IdMap<StepId, const Row*> led_by;
  for (const Row& row : by_layer) {
    if (!row.steps.empty()) led_by[row.steps.front()] = &row;
  }
  for (Row& pattern : patterns) {
    std::map<std::string, Block> blocks;
    std::map<std::string, double> by_type;
    const Row* costliest = nullptr;
    for (const StepId id : pattern.steps) {
      const Row* row = led_by[id];
      if (row == nullptr) continue;
      const double typical = row->typical_ns.value_or(0);
      const double median = row->per_run.value_or(Stats::OfMean(0)).median;
      by_type[row->type] += typical;
      if (costliest == nullptr || typical > costliest->typical_ns) costliest = row;
      if (profile.steps[id].block.empty()) continue;
      Block& block = blocks[profile.steps[id].block];
      block.typical_ns += typical;
      block.median_ns += std::isnan(median) ? typical : median;
    }
    if (costliest == nullptr) continue;
    pattern.type = TypesOf(by_type, pattern.typical_ns.value_or(0));
    if (pattern.type == costliest->type) pattern.output = costliest->output;
    pattern.blocks = {std::max<std::size_t>(blocks.size(), 1)};
    if (selection.run_count().value_or(kFewestRuns) >= kFewestRuns)
      pattern.blocks->odd = FindOddBlock(pattern, blocks, wall_ns);
  }
}

}  // namespace opline
