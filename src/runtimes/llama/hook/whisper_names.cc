#include "runtimes/llama/hook/whisper_names.h"

#include <deque>
#include <vector>

#include "base/strings.h"

namespace opline::llama {
namespace {

// A node that does work, with its neighbours. Views between them are left out.
struct Link {
  const Tensor* tensor;
  std::string_view op;
  const Tensor* weight = nullptr;
  const Link* source = nullptr;  // The latest of those that it reads.
  const Link* user = nullptr;    // The first that reads it.
  std::size_t position = 0;
  std::size_t sublayer = 0;  // Each norm begins one.
  std::string label{};
  std::string_view role{};
};

const Tensor* WeightBehind(const Api& api, const Tensor* tensor) {
  constexpr int kHoldsWeights = 1;
  if (tensor->view_of != nullptr) tensor = tensor->view_of;
  return tensor->buffer != nullptr && api.backend_buffer_get_usage(tensor->buffer) == kHoldsWeights
             ? tensor
             : nullptr;
}

std::deque<Link> LinksOf(const Api& api, std::span<const Tensor* const> nodes) {
  std::deque<Link> links;
  std::unordered_map<const Tensor*, Link*> producers;
  std::size_t norms = 0;
  for (const Tensor* node : nodes) {
    const std::string_view op = api.op_desc(node);
    if (IsView(op)) {
      producers[node] = producers[node->sources[0]];
      continue;
    }
    Link& link = links.emplace_back(Link{.tensor = node, .op = op, .position = links.size()});
    for (const Tensor* input : node->sources) {
      if (input == nullptr) continue;
      if (link.weight == nullptr) link.weight = WeightBehind(api, input);
      Link* producer = producers[input];
      if (producer == nullptr) continue;
      if (producer->user == nullptr) producer->user = &link;
      if (link.source == nullptr || producer->position > link.source->position)
        link.source = producer;
    }
    if (op == "NORM") ++norms;
    // The nodes that align words with the audio come late, long after their sublayer.
    link.sublayer = op != "NORM" && link.source != nullptr ? link.source->sublayer : norms;
    producers[node] = &link;
  }
  return links;
}

bool Is(const Link* link, std::string_view op) { return link != nullptr && link->op == op; }

bool IsBias(const Link* link) { return Is(link, "ADD") && link->weight != nullptr; }

bool Projects(const Link& link) { return link.op == "MUL_MAT" && link.weight != nullptr; }

// Keys and values are copied, to a cache or to another type. Only keys have no bias.
const char* ProjectionOf(const Link& link) {
  const Link* user = link.user;
  while (IsBias(user) || Is(user, "SCALE")) user = user->user;
  if (!Is(user, "CPY")) return "_q";
  return IsBias(link.user) ? "_v" : "_k";
}

// For a node that only finishes the one before it: "ffn_up.add", "ffn_up.gelu". A result whose
// name ended in ".bias" would be taken for a weight.
std::string LabelAfterSource(const Link& link) {
  const std::string kind = AsciiLower(link.op);
  if (link.source == nullptr) return kind;
  return link.source->label.substr(0, link.source->label.find('.')) + "." + kind;
}

class NameList {
 public:
  void Add(const Link& link, const std::string& block) {
    std::string text =
        (block.empty() ? "" : block + "/") + std::string(link.role) + "/" + link.label;
    if (const int use = ++uses_[text]; use > 1) text += "." + std::to_string(use);
    names_.nodes[link.tensor] = {text, link.role};
    if (link.weight == nullptr) return;
    const std::string stem = link.label.substr(0, link.label.find('.'));
    const bool is_bias = IsBias(&link) && stem != "position_embd";
    names_.weights.try_emplace(
        link.weight, (block.empty() ? "" : block + ".") + stem + (is_bias ? ".bias" : ".weight"));
  }
  GraphNames Take() { return std::move(names_); }

 private:
  GraphNames names_;
  std::map<std::string, int> uses_;
};

struct Sublayer {
  std::string_view role = "other";
  std::string stem = "other";
  std::string block{};
};

// A block has self-attention, in the decoder cross-attention, and last a feed-forward network.
std::vector<Sublayer> SublayersOf(const std::deque<Link>& links) {
  std::vector<Sublayer> all(1);
  for (const Link& link : links) {
    if (link.op == "NORM") all.emplace_back();
    if (IsOneOf(link.op, {"FLASH_ATTN_EXT", "SOFT_MAX"}))
      all[link.sublayer] = {"attention", "attn"};
    if (link.op.starts_with("GELU")) all[link.sublayer] = {"feed-forward", "ffn"};
  }
  if (all.back().role == "other") all.back() = {"output", "output"};
  all.front() = {"embedding", "embd"};
  int block = 0;
  for (std::size_t i = 1; i < all.size() && all[i].role != "output"; ++i) {
    all[i].block = "blk." + std::to_string(block);
    if (all[i].role == "attention" && all[i - 1].role == "attention") all[i].stem = "cross_attn";
    if (all[i].role == "feed-forward") ++block;
  }
  return all;
}

std::string LabelOfEmbedding(const Api& api, const Link& link) {
  if (link.op == "GET_ROWS")
    return Contains(api.get_name(link.tensor->sources[1]), "position") ? "position_embd"
                                                                       : "token_embd";
  return IsBias(&link) ? "position_embd.add" : AsciiLower(link.op);
}

std::string LabelInSublayer(const Link& link, const Sublayer& sublayer) {
  const std::string& stem = sublayer.stem;
  const bool follows_norm = link.source != nullptr && link.source->role == "norm";
  if (Projects(link) && sublayer.role == "attention")
    return stem + (follows_norm ? ProjectionOf(link) : "_output");
  if (Projects(link) && sublayer.role == "feed-forward")
    return stem + (follows_norm ? "_up" : "_down");
  if (Projects(link)) return stem;
  if (link.op == "FLASH_ATTN_EXT") return stem + ".flash_attn_ext";
  if (link.op == "MUL_MAT" && Is(link.user, "SOFT_MAX")) return stem + "_kq";
  if (link.op == "MUL_MAT" && Is(link.source, "SOFT_MAX")) return stem + "_kqv";
  return LabelAfterSource(link);
}

}  // namespace

GraphNames NameWhisperConvolutions(const Api& api, std::span<const Tensor* const> nodes) {
  NameList list;
  int count = 0;
  for (Link& link : LinksOf(api, nodes)) {
    if (link.op == "IM2COL") ++count;
    const std::string stem = "conv" + std::to_string(count);
    link.role = "embedding";
    link.label = Projects(link) ? stem : stem + "." + AsciiLower(link.op);
    list.Add(link, "");
  }
  return list.Take();
}

GraphNames NameWhisperBlocks(const Api& api, std::span<const Tensor* const> nodes) {
  std::deque<Link> links = LinksOf(api, nodes);
  const std::vector<Sublayer> sublayers = SublayersOf(links);
  NameList list;
  for (Link& link : links) {
    const Sublayer& sublayer = sublayers[link.sublayer];
    link.role = sublayer.role;
    if (link.sublayer == 0) {
      link.label = LabelOfEmbedding(api, link);
    } else if (link.op == "NORM") {
      link.role = "norm";
      link.label = sublayer.stem + "_norm";
    } else if (link.op == "ADD" && link.weight == nullptr) {
      link.role = "other";
      link.label = sublayer.stem + "_residual";
    } else {
      if (IsOneOf(link.op, {"MUL", "ADD"}) && link.source != nullptr) link.role = link.source->role;
      link.label = LabelInSublayer(link, sublayer);
    }
    list.Add(link, sublayer.block);
  }
  return list.Take();
}

GraphNames NameWhisperCross(const Api& api, std::span<const Tensor* const> nodes) {
  NameList list;
  int projections = 0;
  for (Link& link : LinksOf(api, nodes)) {
    if (Projects(link)) ++projections;
    link.role = "attention";
    link.label =
        Projects(link) ? std::string("cross_attn") + ProjectionOf(link) : LabelAfterSource(link);
    // The number is that of a block of the decoder, and must not be taken for the encoder's.
    list.Add(link, "cross." + std::to_string((projections - 1) / 2));
  }
  return list.Take();
}

}  // namespace opline::llama
