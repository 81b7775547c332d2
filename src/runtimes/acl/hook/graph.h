#pragma once

#include "runtimes/acl/hook/core.h"

// The library's graph API: a graph is a model, and each of its tasks a step.
namespace opline::acl {

bool HasUnhookedGraphs(const hook::Library& library);
void AttachGraphs(const hook::Library& library, const Core& core);

}  // namespace opline::acl
