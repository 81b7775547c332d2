#include "analysis/tokens.h"

#include <algorithm>
#include <map>

#include "analysis/distribution.h"
#include "runtimes/llama/abi/llama.h"

namespace opline {
namespace {

using TimesByContext = std::map<std::pair<std::int64_t, std::int64_t>, Distribution>;

Shape ShapeNamed(const std::vector<Input>& inputs, std::string_view name) {
  const auto found = std::find_if(inputs.begin(), inputs.end(),
                                  [&](const Input& input) { return input.name == name; });
  return found == inputs.end() ? Shape() : found->type.shape.value_or(Shape());
}

std::vector<TokenRate::Range> Merge(const TimesByContext& by_context, bool keeps_each) {
  constexpr std::size_t kMostRanges = 12;
  const std::size_t together = (by_context.size() + kMostRanges - 1) / kMostRanges;
  std::vector<TokenRate::Range> ranges;
  for (auto next = by_context.begin(); next != by_context.end();) {
    const std::int64_t least = next->first.first;
    Distribution times(keeps_each);
    for (std::size_t i = 0; i < together && next != by_context.end(); ++i, ++next)
      times.Add(next->second);
    ranges.push_back(
        {least, std::prev(next)->first.second, times.count(), times.Summarize().value_or(Stats())});
  }
  return ranges;
}

}  // namespace

std::vector<TokenRate> SummarizeTokens(const Profile& profile, const Selection& selection) {
  if (!selection.model || profile.models[*selection.model].runtime != llama::kRuntime) return {};
  const bool keeps_each = CanKeepEach(profile, selection.runs.size());
  std::map<NameId, std::pair<TokenRate, TimesByContext>> by_phase;
  for (const RunId id : selection.runs) {
    const Run& run = profile.runs[id];
    const Shape tokens =
        run.inputs ? ShapeNamed(profile.inputs[*run.inputs], llama::kTokens) : Shape();
    if (tokens.size() != 1 || tokens[0] < 0 || tokens[0] > INT32_MAX) continue;
    auto& [rate, latencies] = by_phase[run.phase];
    ++rate.runs;
    rate.tokens += tokens[0];
    rate.fewest = std::min(rate.fewest, tokens[0]);
    rate.most = std::max(rate.most, tokens[0]);
    rate.time += run.duration;
    const Shape context = ShapeNamed(profile.inputs[*run.inputs], llama::kContext);
    if (context.size() == 2 && profile.names[run.phase] == llama::kDecode)
      latencies.try_emplace({context[0], context[1]}, keeps_each).first->second.Add(run.duration);
  }
  std::vector<TokenRate> rates;
  for (auto& [phase, gathered] : by_phase) {
    TokenRate& rate = rates.emplace_back(std::move(gathered.first));
    rate.phase = phase;
    rate.by_context = Merge(gathered.second, keeps_each);
  }
  return rates;
}

}  // namespace opline
