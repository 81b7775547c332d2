#pragma once

#include <map>
#include <string>

#include "profile/profile.h"
#include "runtimes/nntrainer/import/report.h"

namespace opline::nntrainer {

// `steps` are by the annotation that NNTrainer makes before each: "Forwarding for layer: fc".
void AddMemory(const Report& report, const std::map<std::string, StepId>& steps, Profile& profile);

}  // namespace opline::nntrainer
