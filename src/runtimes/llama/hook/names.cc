#include "runtimes/llama/hook/names.h"

#include <algorithm>

#include "base/strings.h"

namespace opline::llama {
namespace {

// Takes the block's number off "ffn_up-3" or "cache_k_l3".
std::optional<int> TakeBlock(std::string_view& name) {
  for (const std::string_view mark : {"-", "_l"}) {
    const std::size_t at = name.rfind(mark);
    const auto block = at == std::string_view::npos
                           ? std::nullopt
                           : ParseNumber<int>(name.substr(at + mark.size()));
    if (!block) continue;
    name = name.substr(0, at);
    return block;
  }
  return std::nullopt;
}

// Empty if the words do not tell.
std::string_view RoleOf(std::string_view words, std::string_view op) {
  const auto mentions = [&](std::initializer_list<std::string_view> all) {
    return std::any_of(all.begin(), all.end(), [&](auto word) { return Contains(words, word); });
  };
  if (op.ends_with("NORM") ||
      (mentions({"norm"}) && IsOneOf(op, {"MUL", "ADD"}) && !mentions({"moe"})))
    return "norm";
  if (mentions({"token_embd", "position_embd"})) return op == "GET_ROWS" ? "embedding" : "output";
  if (words.starts_with("output") || mentions({"result_"})) return "output";
  if (mentions({"ffn_inp", "l_out", "ssm", "inp_"})) return "other";
  if (mentions({"ffn"})) return "feed-forward";
  if (mentions({"attn", "kq", "qkv", "Qcur", "Kcur", "Vcur", "cache_k", "cache_v"}) ||
      IsOneOf(op, {"ROPE", "FLASH_ATTN_EXT"}))
    return "attention";
  return op == "GET_ROWS" ? "other" : "";
}

}  // namespace

bool IsView(std::string_view op) {
  return IsOneOf(op, {"NONE", "VIEW", "RESHAPE", "PERMUTE", "TRANSPOSE"});
}

Namer::Name Namer::Next(std::string_view name, std::string_view op, std::string_view weight) {
  name = name.substr(0, name.find(" ("));
  if (name.starts_with("node_") || name.starts_with("leaf_")) name = "";
  std::optional<int> block = TakeBlock(name);
  while (RemovePrefix(name, "_") || RemoveSuffix(name, "_")) {
  }
  std::string label(name);
  if (!weight.empty()) {
    block.reset();
    if (RemovePrefix(weight, "blk.")) {
      block = ParseNumber<int>(weight.substr(0, weight.find('.')));
      weight.remove_prefix(weight.find('.') + 1);
    }
    RemoveSuffix(weight, ".weight");
    label = weight;
  }
  const std::string kind = AsciiLower(op);
  if ((weight.empty() || op == "MUL") && !label.ends_with(kind))
    label += (label.empty() ? "" : ".") + kind;
  if (block || !name.empty() || !weight.empty()) block_ = block;
  const std::string_view role = RoleOf(label, op);
  // What follows a norm is no part of it.
  role_ = !role.empty() ? role : (role_ == "norm" || role_ == "embedding" ? "other" : role_);

  std::string text =
      (block_ ? "blk." + std::to_string(*block_) + "/" : "") + std::string(role_) + "/" + label;
  if (const int use = ++uses_[text]; use > 1) text += "." + std::to_string(use);
  return {text, role_};
}

}  // namespace opline::llama
