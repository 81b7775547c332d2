#include "analysis/inputs.h"

#include <algorithm>
#include <map>

namespace opline {

std::vector<InputsSummary> SummarizeInputs(const Profile& profile, const Selection& selection) {
  std::vector<RunId> runs = selection.runs;
  std::stable_sort(runs.begin(), runs.end(),
                   [&](RunId a, RunId b) { return profile.runs[a].begin < profile.runs[b].begin; });
  std::vector<InputsSummary> summaries;
  std::vector<std::vector<double>> latencies;
  std::map<InputsId, std::size_t> places;
  for (std::size_t position = 0; position < runs.size(); ++position) {
    const Run& run = profile.runs[runs[position]];
    if (!run.inputs) continue;
    const auto [place, is_new] = places.try_emplace(*run.inputs, summaries.size());
    if (is_new) {
      summaries.push_back({profile.inputs[*run.inputs]});
      latencies.emplace_back();
    }
    summaries[place->second].positions.push_back(position);
    latencies[place->second].push_back(static_cast<double>(run.duration.count()));
  }
  for (std::size_t i = 0; i < summaries.size(); ++i)
    summaries[i].wall = Summarize(std::move(latencies[i]));
  return summaries;
}

}  // namespace opline
