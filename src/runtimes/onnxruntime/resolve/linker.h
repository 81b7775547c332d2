#pragma once

#include "link/linker.h"
#include "models/onnx/format.h"

namespace opline::onnxruntime {

Status LinkFromOwnLayers(const link::ModelSteps& subject, Graph file);
Status LinkFromStepNames(const link::ModelSteps& subject, Graph file);
// It fails if the executed graph is plainly not made from the file.
Status LinkFromExecutedGraph(const link::ModelSteps& subject, Graph file, const Graph& executed);

// Names that a runtime kept are found whatever else it does, so other runtimes can use this too.
inline constexpr link::Linker kLinker{.format = &onnx::kFormat,
                                      .from_own_layers = LinkFromOwnLayers,
                                      .from_step_names = LinkFromStepNames,
                                      .from_executed_graph = LinkFromExecutedGraph,
                                      .is_general = true};

}  // namespace opline::onnxruntime
