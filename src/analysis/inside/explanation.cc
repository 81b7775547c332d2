#include "analysis/inside/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/strings.h"

namespace opline {
namespace {

// Equal for the same layer of each repeated block.
std::string KeyOfSiblings(const Report& report, const Row& row) {
  const Step& step = report.profile.steps[row.steps.front()];
  if (step.block.empty()) return row.id;
  return step.pattern + " " + row.type + " " + ShapeText(row.output.value_or(Shape()));
}

class Explainer {
 public:
  explicit Explainer(const Report& report) : report_(report) {
    std::map<NodeId, const Row*> owners;
    for (const Row& row : report.rows) {
      if (!row.steps.empty()) siblings_[KeyOfSiblings(report, row)].push_back(&row);
      if (row.kind == StepKind::kLayer) owners[row.layers.front()] = &row;
    }
    for (const Finding& finding : report.findings) {
      std::set<const Row*> rows;
      double time = 0;
      for (const NodeId layer : finding.layers) {
        const auto owner = owners.find(layer);
        if (owner != owners.end() && rows.insert(owner->second).second)
          time += owner->second->typical_ns.value_or(0);
      }
      const double share = std::min(finding.gain_ns.value_or(0) / std::max(time, 1.0), 1.0);
      for (const Row* row : rows)
        findings_[row].emplace_back(&finding, share * row->typical_ns.value_or(0));
    }
  }

  // No kernel reaches the roof, so headroom counts for half. Without a roof, time stands in for it.
  double GainOf(const Row& row) const {
    constexpr double kOfHeadroom = 0.5, kOfTime = 0.1;
    const std::optional<double> headroom = row.headroom_ns();
    double gain = headroom ? kOfHeadroom * *headroom : kOfTime * row.typical_ns.value_or(0);
    if (const auto found = findings_.find(&row); found != findings_.end()) {
      for (const auto& [finding, part] : found->second) gain = std::max(gain, part);
    }
    return gain;
  }

  Explanation Explain(const Row& row) const {
    Explanation explanation{&report_, &row};
    if (const auto found = findings_.find(&row); found != findings_.end()) {
      for (const auto& [finding, part] : found->second) explanation.findings.push_back(finding);
    }
    if (row.steps.empty()) return explanation;
    explanation.siblings = siblings_.at(KeyOfSiblings(report_, row));
    std::erase(explanation.siblings, &row);
    return explanation;
  }

  // The most promising of each set of siblings, with what they could all gain in the recording.
  void AddCandidates(std::vector<std::pair<double, Explanation>>& candidates) const {
    for (const auto& [key, rows] : siblings_) {
      double sum = 0;
      for (const Row* row : rows) sum += GainOf(*row);
      const Row* best = std::ranges::max(rows, {}, [&](const Row* row) { return GainOf(*row); });
      candidates.emplace_back(sum * report_.selection.divisor(), Explain(*best));
    }
  }

 private:
  const Report& report_;
  std::map<std::string, std::vector<const Row*>> siblings_;
  std::map<const Row*, std::vector<std::pair<const Finding*, double>>>
      findings_;  // With its part of the gain.
};

bool AnyLayer(const Report& report, const Row& row, const auto& fits) {
  return row.kind == StepKind::kLayer && std::ranges::any_of(row.layers, [&](NodeId id) {
           return fits(id, report.model.graph.nodes[id]);
         });
}

// Whether `path` is `module` or lies in it.
bool LiesIn(std::string_view path, std::string_view module) {
  return RemovePrefix(path, module) && (path.empty() || path.front() == '.' || path.front() == '/');
}

std::vector<Explanation> WithoutSiblings(const std::vector<Explanation>& all) {
  std::set<const Row*> told;
  std::vector<Explanation> unlike;
  for (const Explanation& one : all) {
    if (told.contains(one.row)) continue;
    told.insert(one.siblings.begin(), one.siblings.end());
    unlike.push_back(one);
  }
  return unlike;
}

Error NoSuchLayer(std::span<const Report> reports, std::string_view wanted) {
  for (const Report& report : reports) {
    for (const auto& [layer, reason] : report.model.removed) {
      if (report.model.graph.DisplayName(layer) == wanted)
        return {fmt::format("the layer '{}' has no step of its own: it is listed as {}", wanted,
                            reason),
                "explain one of its neighbours"};
    }
  }
  return {fmt::format("no layer or module that ran is called '{}'", wanted),
          "give a name or a number from 'opline report --by layer', or none for the three with "
          "most to gain"};
}

}  // namespace

std::vector<Explanation> ExplainRows(const Report& report, std::span<const std::size_t> positions) {
  const Explainer explainer(report);
  std::vector<Explanation> all;
  all.reserve(positions.size());
  for (const std::size_t position : positions)
    all.push_back(explainer.Explain(report.rows[position]));
  return all;
}

Result<std::vector<Explanation>> ExplainLayer(std::span<const Report> reports,
                                              std::string_view wanted) {
  constexpr std::size_t kMostExplained = 4, kMostNamed = 6;
  const std::optional<std::uint32_t> number = ParseNumber<std::uint32_t>(wanted);
  using Match = std::function<bool(const Report&, const Row&)>;
  const std::array<Match, 4> from_strict_to_loose = {
      [&](const Report& report, const Row& row) {
        return IsOneOf(wanted, {row.name, row.id, TitleOf(row, report.model.graph)});
      },
      [&](const Report& report, const Row& row) {
        const Graph& graph = report.model.graph;
        return AnyLayer(report, row, [&](NodeId id, const Node& layer) {
          const std::string name = graph.DisplayName(id);
          return IsOneOf(wanted, {name, WithModule(name, layer), graph.Address(id)}) ||
                 (number && layer.subgraph == kMainGraph && number == layer.index) ||
                 (number && LiesIn(layer.facts.module, wanted));  // As in nn.Sequential.
        });
      },
      [&](const Report& report, const Row& row) {
        return (!row.steps.empty() && report.profile.steps[row.steps.front()].pattern == wanted) ||
               AnyLayer(report, row, [&](NodeId /*id*/, const Node& layer) {
                 return LiesIn(layer.facts.module, wanted) || LiesIn(layer.name, wanted);
               });
      },
      [&](const Report& report, const Row& row) {
        return !number &&
               Contains(AsciiLower(TitleOf(row, report.model.graph)), AsciiLower(wanted));
      }};
  for (const Match& matches : from_strict_to_loose) {
    std::vector<Explanation> found;
    for (const Report& report : reports) {
      std::vector<std::size_t> positions;
      for (std::size_t i = 0; i < report.rows.size(); ++i) {
        if (!wanted.empty() && matches(report, report.rows[i])) positions.push_back(i);
      }
      if (positions.empty()) continue;
      for (Explanation& one : ExplainRows(report, positions)) found.push_back(std::move(one));
    }
    if (found.empty()) continue;
    if (found.size() <= kMostExplained) return found;
    std::ranges::stable_sort(found, std::greater(),
                             [](const Explanation& one) { return one.row->total(); });
    if (&matches != &from_strict_to_loose.back()) {
      found.erase(found.begin() + kMostExplained, found.end());
      return found;
    }
    if (auto unlike = WithoutSiblings(found); unlike.size() <= kMostExplained) return unlike;
    std::vector<std::string> names;
    for (const Explanation& one : std::span(found).first(std::min(found.size(), kMostNamed)))
      names.push_back(TitleOf(*one.row, one.report->model.graph));
    return Error{fmt::format("'{}' is in the names of {} layers", wanted, found.size()),
                 "give one whole name, such as " + Join(names, ", ")};
  }
  return NoSuchLayer(reports, wanted);
}

Result<std::vector<Explanation>> ExplainMostPromising(std::span<const Report> reports) {
  constexpr std::size_t kExplained = 3;
  std::vector<std::pair<double, Explanation>> candidates;
  for (const Report& report : reports) Explainer(report).AddCandidates(candidates);
  if (candidates.empty())
    return Error{"no step was counted, so there is nothing to explain",
                 "see what 'opline report' says"};
  std::ranges::stable_sort(candidates, std::greater(), [](const auto& one) { return one.first; });
  std::vector<Explanation> best;
  for (auto& [gain, explanation] :
       std::span(candidates).first(std::min(candidates.size(), kExplained)))
    best.push_back(std::move(explanation));
  return best;
}

}  // namespace opline
