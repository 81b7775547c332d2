#include "analysis/tokens.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "analysis/distribution.h"
#include "profile/run_order.h"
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

// A long prompt is read in runs of equal size, but for the last, that follow each other at once.
// A few tokens after others are no prompt: they are guesses that are being checked.
class Prompts {
 public:
  explicit Prompts(bool keeps_each) : times_(keeps_each) {}

  void Add(const Run& run, bool is_counted) {
    constexpr std::uint32_t kFewestLaterTokens = 16;
    std::optional<Prompt>& open = open_[run.process];
    if (open && open->GoesOnWith(run)) {
      open = {open->first, run, open->is_counted && is_counted};
      return;
    }
    Close(open);
    if (run.context <= 0 || run.items >= kFewestLaterTokens) open = {run, run, is_counted};
  }

  std::optional<Stats> TimesToFirstToken() {
    for (auto& [process, open] : open_) Close(open);
    return times_.Summarize();
  }

 private:
  struct Prompt {
    Nanos end() const { return last.begin + last.latency(); }
    bool GoesOnWith(const Run& run) const {
      return last.context >= 0 && run.context == std::int64_t{last.context} + last.items &&
             last.items == first.items && run.items <= last.items &&
             run.begin - end() < last.latency() / 4;
    }

    Run first;
    Run last;
    bool is_counted;  // All of its runs are.
  };

  void Close(std::optional<Prompt>& prompt) {
    if (prompt && prompt->is_counted) times_.Add(prompt->end() - prompt->first.begin);
    prompt.reset();
  }

  Distribution times_;
  std::map<ProcessId, std::optional<Prompt>> open_;
};

std::optional<Stats> TimesToFirstToken(const Profile& profile, const Selection& selection,
                                       NameId prefill) {
  std::unordered_set<RunId> counted;
  for (const RunId id : selection.runs) {
    if (profile.runs[id].phase == prefill) counted.insert(id);
  }
  Prompts prompts(CanKeepEach(profile, counted.size()));
  ForEachRunByTime(profile, [&](RunId id, const Run& run) {
    if (run.model == selection.model && run.phase == prefill)
      prompts.Add(run, counted.contains(id));
  });
  return prompts.TimesToFirstToken();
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
