#include "runtimes/onnxruntime/resolve/derived_names.h"

#include <algorithm>
#include <set>

#include "base/strings.h"

namespace opline::onnxruntime {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// "_token_12" makes a generated name unique.
std::string_view RemoveToken(std::string_view name) {
  const std::size_t token = name.rfind("_token_");
  const bool found = token != kNone && ParseNumber<unsigned>(name.substr(token + 7));
  return found ? name.substr(0, token) : name;
}

}  // namespace

DerivedNames::DerivedNames(const Graph& original, const Graph& executed)
    : NameIndex(original), graph_(original) {
  NumberCalls(executed);
}

// The runtime inlines calls level by level in file order, as we number them, and its tokens rise.
// That tells the calls apart, provided that each left a name behind.
void DerivedNames::NumberCalls(const Graph& executed) {
  for (const SubgraphId id : graph_.subgraphs.ids()) {
    if (graph_.subgraphs[id].is_call) calls_[graph_.subgraphs[id].role].push_back(id);
  }
  std::map<std::string_view, std::set<int>> tokens;
  const auto note = [&](std::string_view name) {
    RemovePrefix(name, "fused ");
    if (const auto inlined = ParseInlined(name)) tokens[inlined->function].insert(inlined->token);
  };
  for (const Tensor& tensor : executed.tensors) note(tensor.name);
  for (const Node& node : executed.nodes) note(node.runtime_name);
  const auto in_control_flow = [&](SubgraphId id) {
    while (const auto parent = graph_.subgraphs[id].parent) {
      if (!graph_.subgraphs[id].is_call) return true;
      id = graph_.nodes[*parent].subgraph;
    }
    return false;
  };
  for (const auto& [function, seen] : tokens) {
    const std::vector<SubgraphId>& calls = calls_[function];
    if (calls.size() != seen.size()) continue;
    if (calls.size() > 1 && std::any_of(calls.begin(), calls.end(), in_control_flow)) continue;
    auto call = calls.begin();
    for (const int token : seen) call_by_token_[{function, token}] = *call++;
  }
}

std::optional<DerivedNames::InlinedName> DerivedNames::ParseInlined(std::string_view name) const {
  if (!RemovePrefix(name, "_inlfunc_")) return std::nullopt;
  for (std::size_t end = name.rfind('_'); end != kNone && end > 0; end = name.rfind('_', end - 1)) {
    if (!calls_.contains(name.substr(0, end))) continue;
    InlinedName inlined{name.substr(0, end), -1, name.substr(end + 1)};
    if (std::string_view rest = inlined.local; RemovePrefix(rest, "token_")) {
      const std::size_t digits = rest.find('_');
      const std::optional<int> token = ParseNumber<int>(rest.substr(0, digits));
      if (token && digits != kNone) inlined = {inlined.function, *token, rest.substr(digits + 1)};
    }
    return inlined;
  }
  return std::nullopt;
}

DerivedNames::Origin DerivedNames::RemovePrefixes(std::string_view name, SubgraphId scope) const {
  std::string_view branch;
  for (std::size_t before = kNone; std::exchange(before, name.size()) != name.size();) {
    RemovePrefix(name, "fused ");
    RemovePrefix(name, "InsertedPrecisionFreeCast_");
    RemovePrefix(name, "InsertedCast_");
    if (RemovePrefix(name, "_if_then_branch_")) branch = "then_branch";
    if (RemovePrefix(name, "_if_else_branch_")) branch = "else_branch";
  }
  if (const std::optional<InlinedName> inlined = ParseInlined(name)) {
    const auto call = call_by_token_.find({inlined->function, inlined->token});
    if (call != call_by_token_.end()) return {inlined->local, call->second, branch};
  }
  // The body of an operator that the runtime expands, such as SequenceMap.
  if (const auto parent = graph_.subgraphs[scope].parent) {
    if (RemovePrefix(name, "_inlfunc_" + graph_.nodes[*parent].type + "_") &&
        name.starts_with("token_")) {
      name.remove_prefix(std::min(name.find('_', 6), name.size() - 1) + 1);
    }
  }
  return {name, scope, branch};
}

std::optional<TensorId> DerivedNames::FindTensor(std::string_view name, SubgraphId scope) const {
  if (const auto same = TensorNamed(name, scope, "")) return same;
  const Origin origin = RemovePrefixes(name, scope);
  return TensorNamed(origin.name, origin.scope, origin.branch);
}

std::optional<NodeId> DerivedNames::FindNode(std::string_view name, std::string_view type,
                                             SubgraphId scope) const {
  if (const auto same = NodeNamed(name, scope, "")) return same;
  auto [rest, within, branch] = RemovePrefixes(name, scope);
  // A node in the blocked layout is named after its output, not after a node.
  if (std::string_view output = RemoveToken(rest); RemoveSuffix(output, "_nchwc")) {
    auto tensor = TensorNamed(output, within, branch);
    if (!tensor && (RemoveSuffix(output, "_bn") || RemoveSuffix(output, "_mul"))) {
      tensor = TensorNamed(output, within, branch);
    }
    if (tensor) return graph_.tensors[*tensor].producer;
  }
  // Otherwise a rewrite appends to a member's name, or makes a name from the new type alone.
  while (!rest.empty() && rest != type) {
    if (const auto member = NodeNamed(rest, within, branch)) return member;
    const std::size_t cut = rest.find_last_of("_/");
    rest = rest.substr(0, cut == kNone ? 0 : cut);
  }
  return std::nullopt;
}

bool DerivedNames::IsConverted(std::string_view name) const { return name.starts_with("Inserted"); }

bool DerivedNames::IsInlined(std::string_view name) const { return Contains(name, "_inlfunc_"); }

bool DerivedNames::IsInlinedFrom(std::string_view name, std::string_view local) const {
  if (local.empty() || !IsInlined(name)) return false;
  for (std::size_t at = name.find(local); at != kNone; at = name.find(local, at + 1)) {
    const std::string_view after = RemoveToken(name.substr(at + local.size()));
    if (at > 0 && name[at - 1] == '_' &&
        (after.empty() || (after.starts_with('/') && Contains(after, "Fusion")) ||
         IsOneOf(after, {"_nchwc", "_bn_nchwc", "_mul_nchwc", "_new_reshape"}))) {
      return true;
    }
  }
  return false;
}

}  // namespace opline::onnxruntime
