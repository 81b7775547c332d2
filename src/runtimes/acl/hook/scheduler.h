#pragma once

#include <string>

#include "runtimes/acl/hook/core.h"

// Each kernel on the CPU is a job. It lands under whatever step is open, so this serves any runtime
// that is built on the library.
namespace opline::acl {

bool HasUnhookedSchedulers(const hook::Library& library);
void AttachSchedulers(const hook::Library& library, const Core& core);

// Weights are reordered outside any step. While this is set, it goes before each kernel's name.
extern constinit thread_local const std::string* g_node_in_preparation;

}  // namespace opline::acl
