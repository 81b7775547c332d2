#pragma once

#include <unordered_map>

#include "graph/dataflow.h"
#include "link/linker.h"

namespace opline::link {

// Leads from the name of a runtime's layer to the node of the file, which must outlive this.
class SourceNames {
 public:
  explicit SourceNames(const Graph& graph);

  std::optional<NodeId> Find(std::string_view name, bool names_tensor = false) const;

 private:
  std::unordered_map<std::string_view, NodeId> nodes_;
  std::unordered_map<std::string_view, NodeId> producers_;
};

// The reason to list a node with. `has_layer` says whether the runtime made a layer of it.
std::string_view WhyInNoStep(const Graph& graph, const Dataflow& flow, NodeId id, bool has_layer);

// For a runtime that reads a model file into layers of its own, and names those after the file's
// nodes or their outputs. Moves the steps over to the file's layers, which become the model's.
// If the file is plainly another model's, it only warns, and returns false.
bool LinkToSource(const ModelSteps& subject, Graph source);

}  // namespace opline::link
