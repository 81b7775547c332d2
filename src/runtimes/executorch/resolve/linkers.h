#pragma once

#include "link/linker.h"

namespace opline::executorch {

// The hook describes a .pte's layers and its steps apart, as an ETDump and its file are.
void FindLayers(Profile& profile, Model& model, std::span<const StepId> steps);
bool HasLayersOfProgram(const Model& model);

Status LinkToProgram(const link::ModelSteps& subject, Graph file);
Status LinkToRecord(const link::ModelSteps& subject, Graph file);

}  // namespace opline::executorch
