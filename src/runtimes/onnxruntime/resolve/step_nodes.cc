#include "runtimes/onnxruntime/resolve/step_nodes.h"

#include <algorithm>
#include <forward_list>
#include <map>
#include <set>
#include <span>

#include "base/strings.h"
#include "base/text_map.h"
#include "runtimes/onnxruntime/abi/trace/step_names.h"

namespace opline::onnxruntime {
namespace {

using Matches = std::unordered_map<StepId, StepNode>;

// The profiler calls a node without a name by its type and a number of its own: "Conv_12".
std::optional<std::uint32_t> NumberOfUnnamed(const Step& step) {
  std::string_view rest = step.name;
  if (!RemovePrefix(rest, step.type) || !RemovePrefix(rest, "_")) return std::nullopt;
  return ParseNumber<std::uint32_t>(rest);
}

// That number, for the nodes that it did not replace: it counts all but the Constants.
IdVector<NodeId, std::optional<std::uint32_t>> RuntimeNumbers(const link::GraphPair& graphs,
                                                              const link::Pairing& pairing) {
  const Graph& original = graphs.original;
  IdVector<NodeId, std::optional<std::uint32_t>> written(original.nodes.size());
  for (const Subgraph& subgraph : original.subgraphs) {
    std::uint32_t next = 0;
    for (const NodeId id : subgraph.nodes) {
      if (!subgraph.is_call && original.nodes[id].type != "Constant") written[id] = next++;
    }
  }
  IdVector<NodeId, std::optional<std::uint32_t>> numbers(graphs.executed.nodes.size());
  for (const NodeId id : graphs.executed.nodes.ids()) {
    const std::optional<NodeId> anchor = pairing.anchors[id];
    if (anchor && original.nodes[*anchor].type == graphs.executed.nodes[id].type)
      numbers[id] = written[*anchor];
  }
  return numbers;
}

bool ShapesAgree(const std::optional<Shape>& a, const std::optional<Shape>& b) {
  const auto agree = [](std::int64_t x, std::int64_t y) { return x < 0 || y < 0 || x == y; };
  return !a || !b || std::equal(a->begin(), a->end(), b->begin(), b->end(), agree);
}

// Follows a subgraph's execution, to know which of its nodes without names can run next.
class ReadyNodes {
 public:
  ReadyNodes(const link::GraphPair& graphs, SubgraphId body) : graphs_(graphs) {
    const Graph& graph = graphs.executed;
    for (const NodeId id : graph.subgraphs[body].nodes) waiting_for_[id] = 0;
    for (const NodeId id : graph.subgraphs[body].nodes)
      ForConsumers(id, [&](int& count, NodeId) { ++count; });
    for (const NodeId id : graph.subgraphs[body].nodes) {
      if (waiting_for_[id] == 0) MakeReady(id);
    }
  }

  const std::set<NodeId>& OfType(const std::string& type) { return ready_[type]; }

  void Ran(NodeId id) {
    ready_[graphs_.executed.nodes[id].type].erase(id);
    ForConsumers(id, [&](int& count, NodeId consumer) {
      if (--count == 0) MakeReady(consumer);
    });
  }

 private:
  void ForConsumers(NodeId id, const auto& visit) {
    for (const TensorId output : graphs_.executed.nodes[id].outputs) {
      for (const NodeId consumer : graphs_.executed_flow.consumers[output]) {
        const auto entry = waiting_for_.find(consumer);
        if (entry != waiting_for_.end()) visit(entry->second, consumer);
      }
    }
  }

  void MakeReady(NodeId id) {
    const Node& node = graphs_.executed.nodes[id];
    if (node.runtime_name.empty()) ready_[node.type].insert(id);
  }

  const link::GraphPair& graphs_;
  std::unordered_map<NodeId, int> waiting_for_;
  std::unordered_map<std::string, std::set<NodeId>> ready_;
};

// Choices among equal nodes without names, which a later step can prove right: its node could not
// have run unless all before it had.
class OpenGuesses {
 public:
  explicit OpenGuesses(const Graph& graph) : graph_(graph) {}

  void Add(StepId step, bool is_identified, Matches& matches) {
    constexpr std::size_t kMostOpen = 256;
    const StepNode match = matches.at(step);
    if (given_up_ || (since_.empty() && match.link == Link::kExact)) return;
    since_.emplace_back(step, match.node);
    given_up_ = since_.size() > kMostOpen;
    if (!is_identified || !LastNeedsAll()) return;
    // They have all run, and if each feeds the next, then in this order.
    const auto breaks = [&](const auto& a, const auto& b) { return !Feeds(a.second, b.second); };
    if (std::adjacent_find(since_.begin(), since_.end(), breaks) == since_.end()) {
      for (const auto& [id, node] : since_) matches.at(id).link = Link::kExact;
    }
    since_.clear();
  }

 private:
  bool Feeds(NodeId from, NodeId to) const {
    const std::vector<TensorId>& inputs = graph_.nodes[to].inputs;
    return std::any_of(inputs.begin(), inputs.end(),
                       [&](TensorId input) { return graph_.tensors[input].producer == from; });
  }

  bool LastNeedsAll() const {
    std::set<std::optional<NodeId>> needed = {since_.back().second};
    return std::all_of(since_.rbegin(), since_.rend(), [&](const auto& entry) {
      if (!needed.contains(entry.second)) return false;
      for (const TensorId input : graph_.nodes[entry.second].inputs)
        needed.insert(graph_.tensors[input].producer);
      return true;
    });
  }

  const Graph& graph_;
  std::vector<std::pair<StepId, NodeId>> since_;  // From the first open guess on.
  bool given_up_ = false;
};

class Matcher {
 public:
  Matcher(const Profile& profile, const std::vector<StepId>& steps, const link::GraphPair& graphs,
          const link::Pairing& pairing)
      : profile_(profile),
        graphs_(graphs),
        executed_(graphs.executed),
        numbers_(RuntimeNumbers(graphs, pairing)) {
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
      MatchChildren(id, executed_.nodes[match->second.node].bodies);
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
    std::map<StepId, std::vector<StepNode>> candidates;
    for (const SubgraphId body : bodies) {
      for (const auto& [step, node] : MatchBody(rest, body, false))
        candidates[step].push_back(node);
    }
    for (const auto& [step, nodes] : candidates) {
      if (nodes.size() == 1) result_.emplace(step, nodes.front());
    }
  }

  Matches MatchBody(std::span<const StepId> steps, SubgraphId body, bool also_unnamed) const {
    std::forward_list<std::string> respelt;
    const auto visible = [&](const std::string& name) -> std::string_view {
      return name.find('\0') == std::string::npos ? name
                                                  : respelt.emplace_front(WithVisibleNuls(name));
    };
    TextMap<std::optional<NodeId>> named;  // Empty once a step has taken it.
    for (const NodeId id : executed_.subgraphs[body].nodes) {
      const std::string& name = executed_.nodes[id].runtime_name;
      if (!name.empty()) named[visible(name)] = id;
    }
    ReadyNodes ready(graphs_, body);
    OpenGuesses guesses(executed_);
    Matches matches;
    for (const StepId id : steps) {
      const Step& step = profile_.steps[id];
      std::optional<NodeId>* found = named.Find(visible(step.name));
      std::optional<StepNode> match;
      if (found != nullptr && *found &&
          (step.type.empty() || step.type == executed_.nodes[**found].type)) {
        match = {**found, Link::kExact};
        found->reset();
      } else if (also_unnamed && (NumberOfUnnamed(step) || IsNameByOrder(step.name, step.type))) {
        match = ChooseUnnamed(step, ready.OfType(step.type));
      }
      if (!match) continue;
      ready.Ran(match->node);
      matches[id] = *match;
      const bool is_named = !executed_.nodes[match->node].runtime_name.empty();
      guesses.Add(id, is_named || HasNumberOf(match->node, step), matches);
    }
    return matches;
  }

  bool HasNumberOf(NodeId node, const Step& step) const {
    return numbers_[node] && numbers_[node] == NumberOfUnnamed(step);
  }

  // The saved order is often, but not always, the order of execution.
  std::optional<StepNode> ChooseUnnamed(const Step& step, const std::set<NodeId>& ready) const {
    std::optional<StepNode> choice;
    for (const NodeId id : ready) {
      const Tensor& output = executed_.tensors[executed_.nodes[id].Output(0)];
      if (!step.outputs.empty() && !ShapesAgree(output.type.shape, step.outputs.front().shape))
        continue;
      if (HasNumberOf(id, step)) return StepNode{id, Link::kExact};
      choice = choice ? StepNode{choice->node, Link::kInferred} : StepNode{id, Link::kExact};
    }
    if (!choice && !ready.empty()) choice = {*ready.begin(), Link::kInferred};
    return choice;
  }

  const Profile& profile_;
  const link::GraphPair& graphs_;
  const Graph& executed_;
  IdVector<NodeId, std::optional<std::uint32_t>> numbers_;
  std::map<std::optional<StepId>, std::vector<StepId>> children_;
  Matches result_;
};

}  // namespace

Matches FindStepNodes(const Profile& profile, const std::vector<StepId>& steps,
                      const link::GraphPair& graphs, const link::Pairing& pairing) {
  return Matcher(profile, steps, graphs, pairing).Match();
}

}  // namespace opline::onnxruntime
