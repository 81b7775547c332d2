#pragma once

#include "graph/graph.h"

namespace opline {

// As declared, or else by its type's name.
inline OperatorKind KindOf(const Node& layer) {
  return layer.facts.kind != OperatorKind::kUnknown ? layer.facts.kind : link::KindOf(layer.type);
}

// Fills in the facts that nothing has declared, by the standard vocabulary of operators, which is
// ONNX's. Call it once the shapes are settled.
void DeclareStandardFacts(Graph& graph);

}  // namespace opline
