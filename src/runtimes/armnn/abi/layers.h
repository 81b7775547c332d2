#pragma once

#include <string_view>

#include "base/strings.h"

namespace opline::armnn {

// Whether Arm NN has added the layer to the model's own: to hold a weight, to copy between backends
// or to convert. It goes by the type of the layer or of its workload, or else by its name.
inline bool IsAddedLayer(std::string_view type, std::string_view name) {
  return IsOneOf(type, {"Constant", "Debug", "Map", "MemCopy", "MemImport", "Unmap"}) ||
         type.ends_with("MemGeneric") || type.starts_with("Convert") ||
         (type.empty() && (name.starts_with("Constant:") || name.starts_with("[ ") ||
                           name.starts_with("convert_")));
}

// The backend whose classes begin so, as NeonWorkloadFactory does. `type` loses that beginning.
inline std::string_view TakeBackend(std::string_view& type) {
  for (const auto& [prefix, backend] : {std::pair{"Ref", "CpuRef"},
                                        {"Neon", "CpuAcc"},
                                        {"Cl", "GpuAcc"},
                                        {"GpuFsa", "GpuFsa"},
                                        {"TosaRef", "TosaRef"},
                                        {"EthosN", "EthosNAcc"}}) {
    if (RemovePrefix(type, prefix)) return backend;
  }
  return "";
}

inline bool OnlyLaunches(std::string_view backend) { return backend.starts_with("Gpu"); }

}  // namespace opline::armnn
