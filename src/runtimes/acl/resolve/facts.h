#pragma once

#include "link/linker.h"

namespace opline::acl {

// Declares the kinds and costs of the library's nodes, and lists those that needed no task.
Status DeclareNodes(const link::ModelSteps& subject);

}  // namespace opline::acl
