#include "link/step_nodes.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/strings.h"

namespace opline::link {
namespace {

using Matches = std::unordered_map<StepId, NodeId>;

// The profiler calls a node without a name by its type and a number of its own: "Conv_12".
bool LooksUnnamed(const Step& step) {
  std::string_view rest = step.name;
  return RemovePrefix(rest, step.type) && RemovePrefix(rest, "_") && ParseNumber<unsigned>(rest);
}

class Matcher {
 public:
  Matcher(const Profile& profile, const std::vector<StepId>& steps, const Graph& executed)
      : profile_(profile), executed_(executed) {
    for (const StepId id : steps) children_[profile.steps[id].parent].push_back(id);
  }

  Matches Match() && {
    MatchChildren(std::nullopt, {kMainGraph});
    return std::move(result_);
  }

 private:
  void MatchChildren(std::optional<StepId> parent, std::vector<SubgraphId> bodies) {
    const std::vector<StepId> steps = std::exchange(children_[parent], {});
    if (bodies.size() == 1) {
      result_.merge(MatchBody(steps, bodies.front(), true));
    } else {
      MatchBranches(steps, bodies);
    }
    for (const StepId id : steps) {
      const auto match = result_.find(id);
      if (match == result_.end() || !children_.contains(id)) continue;
      MatchChildren(id, executed_.nodes[match->second].bodies);
    }
  }

  // The steps of one branch first run together, so each stretch goes to the branch it fits best.
  void MatchBranches(std::span<const StepId> steps, const std::vector<SubgraphId>& bodies) {
    std::vector<SubgraphId> left = bodies;
    std::span<const StepId> rest = steps;
    while (!rest.empty() && !left.empty()) {
      Matches best;
      std::vector<SubgraphId> fitting;
      for (const SubgraphId body : left) {
        const std::size_t size = executed_.subgraphs[body].nodes.size();
        Matches matches = MatchBody(rest.first(std::min(size, rest.size())), body, true);
        if (matches.size() != size || size < std::max<std::size_t>(best.size(), 1)) continue;
        if (size > best.size()) fitting.clear();
        fitting.push_back(body);
        best = std::move(matches);
      }
      if (fitting.size() != 1) break;
      rest = rest.subspan(best.size());
      result_.merge(best);
      std::erase(left, fitting.front());
    }
    // What remains (a branch cut short, branches that share names) counts where it is unambiguous.
    std::map<StepId, std::vector<NodeId>> candidates;
    for (const SubgraphId body : bodies) {
      for (const auto& [step, node] : MatchBody(rest, body, false))
        candidates[step].push_back(node);
    }
    for (const auto& [step, nodes] : candidates) {
      if (nodes.size() == 1) result_.emplace(step, nodes.front());
    }
  }

  Matches MatchBody(std::span<const StepId> steps, SubgraphId body, bool also_by_order) const {
    std::unordered_map<std::string_view, NodeId> named;
    // A saved graph lists its nodes in the order of execution. Reversed, so the next one is last.
    std::unordered_map<std::string_view, std::vector<NodeId>> unnamed;
    const std::vector<NodeId>& nodes = executed_.subgraphs[body].nodes;
    for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
      const Node& node = executed_.nodes[*id];
      if (node.runtime_name.empty()) unnamed[node.type].push_back(*id);
      if (!node.runtime_name.empty()) named[node.runtime_name] = *id;
    }
    Matches matches;
    for (const StepId id : steps) {
      const Step& step = profile_.steps[id];
      const auto found = named.find(step.name);
      if (found != named.end() &&
          (step.type.empty() || step.type == executed_.nodes[found->second].type)) {
        matches[id] = found->second;
      } else if (auto& next = unnamed[step.type];
                 also_by_order && LooksUnnamed(step) && !next.empty()) {
        matches[id] = next.back();
        next.pop_back();
      }
    }
    return matches;
  }

  const Profile& profile_;
  const Graph& executed_;
  std::map<std::optional<StepId>, std::vector<StepId>> children_;
  Matches result_;
};

}  // namespace

Matches FindStepNodes(const Profile& profile, const std::vector<StepId>& steps,
                      const Graph& executed) {
  return Matcher(profile, steps, executed).Match();
}

}  // namespace opline::link
