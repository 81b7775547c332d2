#pragma once

#include "kit/hook/virtual_table.h"
#include "runtimes/onnxruntime/hook/patch.h"

namespace opline::onnxruntime {

// Make a job of each parallel loop in a recorded step. None if the pool is not laid out as
// expected.
Patches PatchesForPool(const hook::VirtualTables& tables);

}  // namespace opline::onnxruntime
