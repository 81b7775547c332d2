#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "link/names.h"

namespace opline::onnxruntime {

// The ways in which ONNX Runtime's optimizer derives new names from the model's.
class DerivedNames final : public link::NameIndex {
 public:
  // `executed` may be empty.
  DerivedNames(const Graph& original, const Graph& executed);

  std::optional<TensorId> FindTensor(std::string_view name, SubgraphId scope) const override;
  std::optional<NodeId> FindNode(std::string_view name, std::string_view type,
                                 SubgraphId scope) const override;
  bool IsConverted(std::string_view name) const override;
  bool IsInlined(std::string_view name) const override;
  bool IsInlinedFrom(std::string_view name, std::string_view local) const override;

 private:
  // A name as it was written, and where.
  struct Origin {
    std::string_view name;
    SubgraphId scope;
    std::string_view branch;  // Of the innermost inlined If, if any.
  };
  // "_inlfunc_Block_token_3_relu". The first call of a function has no token.
  struct InlinedName {
    std::string_view function;
    int token;
    std::string_view local;
  };

  void NumberCalls(const Graph& executed);
  std::optional<InlinedName> ParseInlined(std::string_view name) const;
  Origin RemovePrefixes(std::string_view name, SubgraphId scope) const;

  const Graph& graph_;
  std::unordered_map<std::string_view, std::vector<SubgraphId>> calls_;  // By function.
  std::map<std::pair<std::string_view, int>, SubgraphId> call_by_token_;
};

}  // namespace opline::onnxruntime
