#pragma once

#include "analysis/report.h"
#include "exporters/page.h"

// The wording for what lies inside layers: their code, their memory and their loading.
namespace opline {

// "scalar", "256-bit", or with two kinds "256-bit, copy". Empty if there are too few samples.
std::string CodeCell(const std::optional<CodeSummary>& code);
// "256-bit vectors 91%, copying 6%"
std::string CodeKindsText(const CodeSummary& code);
// "optimizing: ConstantFolding"
std::string LoadPhaseName(const Loading::Phase& phase);

std::string BytesText(std::uint64_t bytes);
// The main layer of the step. Empty if it has none.
std::string LayerNameOf(const Profile& profile, std::optional<StepId> step);

// For a report's footer.
void AddMemoryLines(const Report& report, Labelled& lines);
void AddStartUpLines(const Report& report, Labelled& lines);

}  // namespace opline
