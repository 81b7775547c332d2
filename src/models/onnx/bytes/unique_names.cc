#include "models/onnx/bytes/unique_names.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "models/onnx/bytes/schema.h"

namespace opline::onnx {
namespace {

class Renamer {
 public:
  explicit Renamer(std::string_view model) : model_(model) {
    CountNames(FindBytes(model, model::kGraph), graph::kNode);
    for (const std::string_view body : FindAll(model, model::kFunction))
      CountNames(body, function::kNode);
  }

  std::optional<RenamedModel> Rename() {
    const auto needs_name = [&](const auto& use) { return NeedsName(use.first); };
    if (std::none_of(uses_.begin(), uses_.end(), needs_name)) return std::nullopt;
    result_.bytes.reserve(model_.size() + model_.size() / 8);
    protozero::pbf_writer writer(result_.bytes);
    Copy(
        model_, writer, model::kGraph, [&](auto graph, auto& out) { CopyGraph(graph, out); },
        model::kFunction);
    for (const std::string_view body : FindAll(model_, model::kFunction)) {
      protozero::pbf_writer out(writer, model::kFunction);
      CopyGraph(body, out, function::kNode);
    }
    return std::move(result_);
  }

 private:
  void CountNames(std::string_view message, std::uint32_t node_tag) {
    std::unordered_set<std::string_view> here;
    for (const std::string_view node : FindAll(message, node_tag)) {
      const std::string_view name = FindBytes(node, node::kName);
      ++uses_[name];
      if (!here.insert(name).second && !name.empty()) result_.had_clashes = true;
      for (const std::string_view attribute : FindAll(node, node::kAttribute)) {
        CountNames(FindBytes(attribute, attribute::kGraph), graph::kNode);
      }
    }
  }

  bool NeedsName(std::string_view name) const {
    const auto use = uses_.find(name);
    return name.empty() || (use != uses_.end() && use->second > 1);
  }

  // Copies a message, handing the submessages with one tag to `copy_inner`. Nested writers share
  // one buffer, so the weights are copied once.
  template <typename CopyInner>
  void Copy(std::string_view message, protozero::pbf_writer& writer, std::uint32_t tag,
            CopyInner copy_inner, std::uint32_t tag_to_drop = 0) {
    for (Field field(message); field.Next();) {
      if (field.tag() == tag && !field.Bytes().empty()) {
        protozero::pbf_writer inner(writer, tag);
        copy_inner(field.Bytes(), inner);
      } else if (field.tag() != tag_to_drop) {
        result_.bytes += field.raw();
      }
    }
  }

  void CopyGraph(std::string_view message, protozero::pbf_writer& writer,
                 std::uint32_t node_tag = graph::kNode) {
    const std::string subgraph = next_subgraph_ == 0 ? "" : std::to_string(next_subgraph_) + ":";
    ++next_subgraph_;
    int index = 0;
    Copy(message, writer, node_tag,
         [&](auto node, auto& out) { CopyNode(node, out, subgraph + std::to_string(index++)); });
  }

  void CopyNode(std::string_view message, protozero::pbf_writer& writer, const std::string& place) {
    const std::string written(FindBytes(message, node::kName));
    const bool rename = NeedsName(written);
    if (rename) {
      std::string name = written.empty() ? std::string(FindBytes(message, node::kOpType)) : written;
      name += "#" + place;
      while (uses_.contains(name)) name += '#';
      writer.add_string(node::kName, name);
      writer.add_string(kWrittenNameField, written);
    }
    const auto copy_attribute = [&](auto attribute, auto& out) {
      Copy(attribute, out, attribute::kGraph, [&](auto graph, auto& in) { CopyGraph(graph, in); });
    };
    Copy(message, writer, node::kAttribute, copy_attribute,
         rename ? std::uint32_t{node::kName} : 0);
  }

  std::string_view model_;
  std::unordered_map<std::string_view, int> uses_;
  int next_subgraph_ = 0;
  RenamedModel result_;
};

}  // namespace

std::optional<RenamedModel> WithUniqueNodeNames(std::string_view model) try {
  return Renamer(model).Rename();
} catch (const protozero::exception&) {
  return std::nullopt;
}

}  // namespace opline::onnx
