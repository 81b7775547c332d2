#pragma once

#include "link/linker.h"

namespace opline::executorch {

// The kinds and costs of layers whose types are ATen's.
void DeclareOperators(Graph& graph);
// Gives each step that has no cost yet that of its main layer in `graph`.
void DeclareWork(const Graph& graph, std::span<const StepId> steps, Profile& profile);

Status Resolve(const link::ModelSteps& subject);

}  // namespace opline::executorch
