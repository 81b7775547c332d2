#include "exporters/inside_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/amounts.h"
#include "base/strings.h"
#include "exporters/words.h"

namespace opline {
namespace {

std::string TimeOf(Nanos time) { return DurationText(static_cast<double>(time.count())); }

// The commonest first, down to this share.
std::vector<CodeKind> KindsIn(const CodeSummary& code, double least_share) {
  std::vector<CodeKind> kinds;
  for (std::uint32_t number = 0; number < kCodeKindNames.size(); ++number) {
    if (code.ShareOf(CodeKindNumbered(number)) >= least_share)
      kinds.push_back(CodeKindNumbered(number));
  }
  std::ranges::stable_sort(kinds, std::greater(),
                           [&](CodeKind kind) { return code.ShareOf(kind); });
  return kinds;
}

std::string_view NameOfLoadKind(Loading::Kind kind) {
  return std::array{"other", "reading", "optimizing", "packing weights",
                    "compiling"}[static_cast<std::size_t>(kind)];
}

std::string NamedBytesText(const std::vector<NamedBytes>& items, std::size_t most) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i)
    parts.push_back((items[i].name.empty() ? "unlabelled" : items[i].name) + " " +
                    BytesText(items[i].bytes));
  if (items.size() > most) parts.push_back(fmt::format("and {} more", items.size() - most));
  return Join(parts, ", ");
}

void AddLinesOfAllocations(const Report& report, const MemorySummary& memory, Labelled& lines) {
  constexpr std::size_t kMostShown = 6;
  const std::string step = memory.peak_step ? report.profile.steps[*memory.peak_step].name : "";
  const std::string layer = LayerNameOf(report.profile, memory.peak_step);
  std::string where = step.empty() ? "" : " in step " + step;
  if (!layer.empty() && layer != step)
    where += (step.empty() ? " in layer " : " of layer ") + layer;
  lines.emplace_back(
      "Memory", fmt::format("{} at its peak{}, {} {}, {}", BytesText(memory.peak), where,
                            BytesText(memory.live),
                            report.profile.complete ? "never released" : "not seen to be released",
                            Count(memory.allocations, "allocation")));
  if (!memory.at_peak.empty())
    lines.emplace_back("At peak", NamedBytesText(memory.at_peak, kMostShown));
  if (!memory.sections.empty())
    lines.emplace_back("Peak in", NamedBytesText(memory.sections, kMostShown));
}

void AddLinesOfRun(const Report& report, const RunMemory& memory, Labelled& lines) {
  std::string text = fmt::format(
      "{} of activations{} at the peak, in {} ({}", BytesText(memory.activations),
      memory.scratch > 0U ? " and " + BytesText(memory.scratch.value_or(0)) + " of scratch" : "",
      TitleOfStep(report.profile, memory.peak_step), memory.is_measured ? "measured" : "planned");
  if (memory.run && report.inputs.size() > 1) {
    const std::vector<InputsSummary> given = {
        {report.profile.InputsOf(report.profile.runs[*memory.run])}};
    const std::string inputs = WithSeriesPooled(InputsText({}, given));
    if (!inputs.empty() && report.tokens.empty()) text += " for " + inputs;
  }
  text += ")";
  if (memory.weights > 0)
    text += ", and " + QuantityText(memory.weights.value_or(0), "bytes") + " of weights";
  lines.emplace_back("Memory", text);
  if (constexpr std::size_t kMostShown = 12; report.sort == SortKey::kMemory)
    lines.emplace_back("At peak", NamedBytesText(memory.at_peak, kMostShown));
}

// "optimizing 712 ms (ConstantFolding 71 ms), reading 20 ms"
std::string PhasesText(const Loading& loading, bool names_passes) {
  constexpr double kLeastShare = 0.05;
  std::map<std::string_view, Nanos> by_title;
  for (const auto& [kind, name, time] : loading.phases)
    by_title[kind == Loading::Kind::kOther && !name.empty() ? name : NameOfLoadKind(kind)] += time;
  std::vector<std::pair<std::string_view, Nanos>> parts(by_title.begin(), by_title.end());
  std::ranges::stable_sort(parts, std::greater(), [](const auto& part) { return part.second; });
  std::vector<Loading::Phase> phases = loading.phases;
  std::ranges::stable_sort(phases, std::greater(), &Loading::Phase::time);
  std::vector<std::string> texts;
  for (const auto& [title, time] : parts) {
    if (time < kLeastShare * loading.total || (parts.size() == 1 && title == "other")) break;
    std::vector<std::string> passes;
    for (const auto& [kind, name, own] : phases) {
      const bool is_part =
          kind != Loading::Kind::kOther && NameOfLoadKind(kind) == title && !name.empty();
      if (is_part && own >= (names_passes ? kLeastShare / 5 : 4 * kLeastShare) * loading.total)
        passes.push_back(name + " " + TimeOf(own));
    }
    texts.push_back(fmt::format("{} {}{}", title, TimeOf(time),
                                passes.empty() ? "" : " (" + Join(passes, ", ") + ")"));
  }
  return texts.empty() ? "" : ": " + Join(texts, ", ");
}

std::string FaultsText(std::optional<std::uint64_t> faults) {
  constexpr std::uint64_t kWorthSaying = 1000;
  return faults >= kWorthSaying
             ? "; " + QuantityText(static_cast<double>(faults.value_or(0)), "") + " page faults"
             : "";
}

}  // namespace

std::string CodeCell(const std::optional<CodeSummary>& code) {
  constexpr std::array kShortNames = {"unknown", "scalar", "128-bit", "256-bit",
                                      "512-bit", "matrix", "copy",    "spin"};
  if (!code || !code->is_telling()) return "";
  std::vector<std::string_view> names;
  for (const CodeKind kind : KindsIn(*code, 0.3))
    names.emplace_back(kShortNames[static_cast<std::size_t>(kind)]);
  return names.empty() ? "mixed" : Join(names, ", ");
}

std::string CodeKindsText(const CodeSummary& code) {
  constexpr std::array kNames = {"unknown",         "scalar",          "128-bit vectors",
                                 "256-bit vectors", "512-bit vectors", "matrix or int8",
                                 "copying",         "spinning"};
  std::vector<std::string> parts;
  for (const CodeKind kind : KindsIn(code, 0.03))
    parts.push_back(fmt::format("{} {:.0f}%", kNames[static_cast<std::size_t>(kind)],
                                100 * code.ShareOf(kind)));
  return Join(parts, ", ");
}

std::string LoadPhaseName(const Loading::Phase& phase) {
  if (phase.kind == Loading::Kind::kOther && !phase.name.empty()) return phase.name;
  return std::string(NameOfLoadKind(phase.kind)) + (phase.name.empty() ? "" : ": " + phase.name);
}

std::string BytesText(std::uint64_t bytes) {
  return QuantityText(static_cast<double>(bytes), "bytes");
}

std::string LayerNameOf(const Profile& profile, std::optional<StepId> step) {
  if (!step || profile.steps[*step].kind != StepKind::kLayer) return "";
  return profile.models[profile.steps[*step].model].graph.DisplayName(
      profile.steps[*step].layers.front());
}

void AddMemoryLines(const Report& report, Labelled& lines) {
  if (report.memory) {
    AddLinesOfAllocations(report, *report.memory, lines);
  } else if (report.run_memory) {
    AddLinesOfRun(report, *report.run_memory, lines);
  }
}

// A model is loaded once, so of its phases only the one that ran first has these.
void AddStartUpLines(const Report& report, Labelled& lines) {
  const std::optional<StartUp>& start = report.start_up;
  const std::optional<RunId> first = report.selection.summary.first_run;
  const bool is_asked = report.sort == SortKey::kFirstRun;
  if (!start || (first && report.selection.phase.value_or(report.profile.runs[*first].phase) !=
                              report.profile.runs[*first].phase))
    return;
  if (const Loading* loading = start->loading)
    lines.emplace_back("Loading", TimeOf(loading->total) + PhasesText(*loading, is_asked) +
                                      FaultsText(loading->page_faults));
  if (!start->first_run) return;
  const double extra = static_cast<double>(start->first_run->count()) - report.typical_wall_ns;
  constexpr double kWorthSayingNs = 1e6;
  if (!is_asked &&
      (!start->is_like_later_runs || extra < std::max(report.typical_wall_ns / 2, kWorthSayingNs)))
    return;
  std::vector<std::string> rows;
  for (const auto& [name, extra_ns] : start->slow_rows) {
    if (extra_ns >= extra / 10) rows.push_back(name + " +" + DurationText(extra_ns));
  }
  lines.emplace_back("First run", TimeOf(*start->first_run) +
                                      (rows.empty() ? "" : ": " + Join(rows, ", ")) +
                                      FaultsText(start->first_page_faults));
}

}  // namespace opline
