#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/tensor_type.h"
#include "kit/import/json.h"

namespace opline::armnn {

struct WorkloadTensors {
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
};

// Since 21.11 a profile can list the tensors of some workloads under "Graph". These are by GUID.
std::map<std::string, WorkloadTensors> ReadDetails(const json::Value& profile);

}  // namespace opline::armnn
