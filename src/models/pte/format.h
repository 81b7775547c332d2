#pragma once

#include "models/model_format.h"
#include "models/pte/reader.h"

namespace opline::pte {

inline ModelFormat::Match Sniff(std::string_view bytes) {
  return HasIdentifier(bytes) ? ModelFormat::Match::kSure : ModelFormat::Match::kNo;
}

inline std::vector<Signature> ReadSignatures(std::string_view bytes) {
  std::vector<Signature> methods;
  const Result<Graph> graph = ReadGraph(bytes);
  if (!graph) return methods;
  for (const SubgraphId id : graph->subgraphs.ids())
    methods.push_back({graph->subgraphs[id].name, id, {}});
  return methods;
}

inline constexpr ModelFormat kFormat{.name = kFormatName,
                                     .title = "ExecuTorch",
                                     .extension = ".pte",
                                     .sniff = Sniff,
                                     .read_layers = ReadGraph,
                                     .signatures = ReadSignatures};

}  // namespace opline::pte
