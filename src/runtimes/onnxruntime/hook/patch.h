#pragma once

#include <vector>

namespace opline::onnxruntime {

// A place in a virtual table, with what it holds without the hook and with it.
struct Patch {
  void** slot;
  void* original;
  void* wrapper;
};
using Patches = std::vector<Patch>;

// Nothing is added for a null wrapper.
inline void AddPatch(Patches& patches, void** slot, void* wrapper) {
  if (wrapper != nullptr) patches.push_back({slot, *slot, wrapper});
}

}  // namespace opline::onnxruntime
