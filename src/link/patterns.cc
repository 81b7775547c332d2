#include "link/patterns.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"

namespace opline::link {
namespace {

constexpr std::string_view kDigits = "0123456789";

// A step, while its path is read from left to right.
struct Member {
  Step* step;
  std::string_view rest;
  bool is_product;
  std::string weights;
  std::string_view number{};  // That has just been read. Empty at the end of the path.
  bool is_among_several = false;
};

// "/dense/MatMul_1" lies in "/dense", but "blk.0/attn_q" is all the name that there is.
std::string_view PathOf(const Step& step, const Node* layer) {
  if (step.module) return *step.module;
  if (layer != nullptr && !layer->facts.module.empty()) return layer->facts.module;
  std::string_view name = layer != nullptr && !layer->name.empty() ? layer->name : step.name;
  name = name.substr(0, name.find(';'));
  const std::size_t slash = name.rfind('/');
  if (slash == std::string_view::npos || slash == 0) return name;
  std::string_view last = name.substr(slash + 1);
  last = last.substr(0, last.find_last_not_of("_0123456789") + 1);
  return last == (layer != nullptr ? layer->type : step.type) ? name.substr(0, slash) : name;
}

std::string WeightsOf(const Graph& graph, const Node& layer) {
  std::string text;
  for (TensorId id : layer.inputs) {
    if (const std::optional<NodeId> producer = graph.tensors[id].producer)
      id = IsProduct(graph.nodes[*producer].facts.kind) ? kNoTensor
                                                        : graph.nodes[*producer].Input(0);
    const Tensor& tensor = graph.tensors[id];
    if (tensor.is_initializer && tensor.type.shape && tensor.type.shape->size() > 1)
      text += " " + ShapeText(*tensor.type.shape);
  }
  return text;
}

// Moves on to the next number that ends a part of the path. One that is glued to a name counts only
// if something lies below it: "layer3/conv" is a block, and "fc1" is not.
void ReadToNumber(Member& member) {
  std::string_view& rest = member.rest;
  member.number = {};
  for (std::size_t begin = 0, end = 0;
       (begin = rest.find_first_of(kDigits, end)) != std::string_view::npos;) {
    end = std::min(rest.find_first_not_of(kDigits, begin), rest.size());
    const bool stands_alone = begin == 0 || rest[begin - 1] == '.' || rest[begin - 1] == '/';
    if (end == rest.size() ? !stands_alone : rest[end] != '.' && rest[end] != '/') continue;
    member.step->pattern += rest.substr(0, begin);
    member.number = rest.substr(begin, end - begin);
    return rest.remove_prefix(end);
  }
  member.step->pattern += std::exchange(rest, {});
}

std::string WithoutDigits(std::string_view text) {
  std::string plain(text);
  std::erase_if(plain, [](char letter) { return kDigits.find(letter) != std::string_view::npos; });
  return plain;
}

// The members differ only from their numbers on. Those are blocks if two have the same products,
// and then so is any other that has one of those products, in whatever size.
std::set<std::string_view> NumbersOfBlocks(const std::vector<Member*>& members) {
  using Products = std::set<std::pair<std::string, std::string_view>>;
  std::map<std::string_view, Products> by_number;
  for (const Member* member : members) {
    if (member->is_product)
      by_number[member->number].emplace(WithoutDigits(member->rest), member->weights);
  }
  std::map<Products, int> uses;
  std::set<std::string> repeated;
  for (const auto& [number, products] : by_number) {
    if (++uses[products] != 2) continue;
    for (const auto& product : products) repeated.insert(product.first);
  }
  std::set<std::string_view> numbers;
  for (const auto& [number, products] : by_number) {
    if (std::ranges::any_of(products, [&](auto& one) { return repeated.contains(one.first); }))
      numbers.insert(number);
  }
  return numbers;
}

void ReadOneNumber(std::vector<Member>& members) {
  constexpr std::size_t kSeveral = 3;
  std::map<std::string, std::vector<Member*>> by_prefix;
  for (Member& member : members) {
    ReadToNumber(member);
    if (!member.number.empty()) by_prefix[member.step->pattern].push_back(&member);
  }
  for (const auto& [prefix, siblings] : by_prefix) {
    const std::set<std::string_view> blocks = NumbersOfBlocks(siblings);
    for (Member* member : siblings) {
      Step& step = *member->step;
      const bool is_block = blocks.contains(member->number);
      step.pattern += is_block ? "*" : member->number;
      if (!is_block) continue;
      step.block.append(step.block.empty() ? "" : ".").append(member->number);
      if (blocks.size() >= kSeveral && !member->rest.empty()) member->is_among_several = true;
    }
  }
}

}  // namespace

void DeclarePatterns(const ModelSteps& subject) {
  constexpr int kMostNumbers = 8;
  constexpr std::size_t kMostReadAtAGlance = 12;
  const Graph& graph = subject.model.graph;
  std::vector<Member> members;
  members.reserve(subject.steps.size());
  for (const StepId id : subject.steps) {
    Step& step = subject.profile.steps[id];
    const bool has_layer = step.kind != StepKind::kUnmapped && !step.layers.empty();
    const Node* layer = has_layer ? &graph.nodes[step.layers.front()] : nullptr;
    const OperatorKind kind = layer != nullptr ? layer->facts.kind : KindOf(step.type);
    const bool is_product = IsProduct(kind) || kind == OperatorKind::kAttention;
    members.push_back({&step, PathOf(step, layer), is_product,
                       is_product && layer != nullptr ? WeightsOf(graph, *layer) : ""});
  }
  for (int i = 0; i < kMostNumbers; ++i) ReadOneNumber(members);
  for (const Member& member : members) member.step->pattern += member.rest;
  subject.model.repeats_blocks =
      members.size() > kMostReadAtAGlance &&
      2 * std::ranges::count(members, true, &Member::is_among_several) > std::ssize(members);
}

}  // namespace opline::link
