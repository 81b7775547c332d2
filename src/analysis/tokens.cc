#include "analysis/tokens.h"

#include <algorithm>
#include <map>

#include "analysis/distribution.h"
#include "profile/run_size.h"

namespace opline {
namespace {

using TimesByContext = std::map<std::pair<std::int64_t, std::int64_t>, Distribution>;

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

// A long prompt is read in several runs, each of which goes on where the last one ended.
std::optional<Stats> TimesToFirstToken(const Profile& profile, const Selection& selection,
                                       NameId prefill) {
  struct Prompt {
    Nanos begin;
    Nanos end;
    std::int64_t context;  // After its last run, or -1.
  };
  Distribution times(CanKeepEach(profile, selection.runs.size()));
  std::map<ProcessId, Prompt> open;
  for (const RunId id : selection.runs) {
    const Run run = profile.runs[id];
    if (run.phase != prefill) continue;
    Prompt prompt{run.begin, run.begin + run.latency(),
                  run.context < 0 ? -1 : std::int64_t{run.context} + run.items};
    if (const auto last = open.find(run.process); last != open.end()) {
      const bool goes_on = run.context > 0 && run.context == last->second.context;
      if (goes_on) prompt.begin = last->second.begin;
      if (!goes_on) times.Add(last->second.end - last->second.begin);
    }
    open[run.process] = prompt;
  }
  for (const auto& [process, prompt] : open) times.Add(prompt.end - prompt.begin);
  return times.Summarize();
}

}  // namespace

std::vector<TokenRate> SummarizeTokens(const Profile& profile, const Selection& selection) {
  const bool keeps_each = CanKeepEach(profile, selection.runs.size());
  std::map<NameId, std::pair<TokenRate, TimesByContext>> by_phase;
  std::map<NameId, Nanos> ends;
  for (const RunId id : selection.runs) {
    const Run& run = profile.runs[id];
    if (run.items == 0) continue;
    auto& [rate, latencies] = by_phase[run.phase];
    ++rate.runs;
    rate.tokens += run.items;
    rate.fewest = std::min<std::int64_t>(rate.fewest, run.items);
    rate.most = std::max<std::int64_t>(rate.most, run.items);
    // The runs come in order of their beginning.
    Nanos& counted_until = ends.try_emplace(run.phase, run.begin).first->second;
    const Nanos end = run.device ? std::max(run.end(), run.device->end) : run.end();
    rate.time += std::max(end - std::max(run.begin, counted_until), Nanos(0));
    rate.runs_overlap = rate.runs_overlap || run.begin < counted_until;
    counted_until = std::max(counted_until, end);
    if (run.context >= 0 && profile.names[run.phase] == kDecodePhase)
      latencies.try_emplace(ContextRange(run.context), keeps_each).first->second.Add(run.latency());
  }
  std::vector<TokenRate> rates;
  for (auto& [phase, gathered] : by_phase) {
    TokenRate& rate = rates.emplace_back(std::move(gathered.first));
    rate.phase = phase;
    if (profile.names[phase] == kPrefillPhase)
      rate.first_token = TimesToFirstToken(profile, selection, phase);
    rate.by_context = Merge(gathered.second, keeps_each);
  }
  return rates;
}

std::string ItemsName(const Model& model) {
  const std::string_view name = PropertyOf(model.properties, "items");
  return std::string(name.empty() ? "tokens" : name);
}

std::string ItemsText(const Model& model, std::int64_t fewest, std::int64_t most) {
  return ItemsName(model) + "=" + (fewest == most ? std::to_string(most) : "?");
}

}  // namespace opline
