#pragma once

#include "kit/hook/virtual_table.h"
#include "runtimes/onnxruntime/hook/patch.h"

namespace opline::onnxruntime {

// Tell Watch::Ledger of what the arena hands out, or without an arena the CPU's allocator.
Patches PatchesForAllocators(const hook::VirtualTables& tables);

}  // namespace opline::onnxruntime
