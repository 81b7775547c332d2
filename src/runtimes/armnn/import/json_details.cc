#include "runtimes/armnn/import/json_details.h"

namespace opline::armnn {
namespace {

std::string DataTypeOf(std::string_view name) {
  if (name.starts_with("Float") || name == "BFloat16") return AsciiLower(name);
  if (RemovePrefix(name, "Signed")) return "int" + std::string(name);
  if (name == "QAsymmU8") return "uint8";
  if (name == "QSymm16" || name == "QSymmS16") return "int16";
  return name.ends_with("S8") ? "int8" : "";
}

// {"Shape": "[1,32,32,3]", "DataType": "Float32"}
TensorType TensorOf(const json::Value& tensor) {
  TensorType type{DataTypeOf(json::Text(json::Member(tensor, "DataType")))};
  std::string_view text = json::Text(json::Member(tensor, "Shape"));
  if (!RemovePrefix(text, "[") || !RemoveSuffix(text, "]")) return type;
  type.shape.emplace();
  for (const std::string_view extent : Split(text, ","))
    type.shape->push_back(ParseNumber<std::int64_t>(extent).value_or(kUnknownExtent));
  return type;
}

}  // namespace

std::map<std::string, WorkloadTensors> ReadDetails(const json::Value& profile) {
  std::map<std::string, WorkloadTensors> by_guid;
  const json::Value& workloads = json::Member(profile, "Graph");
  if (!workloads.IsArray()) return by_guid;
  for (const json::Value& workload : workloads.GetArray()) {
    const std::string guid(json::Text(json::Member(workload, "GUID")));
    if (guid.empty()) continue;
    WorkloadTensors tensors;
    for (const auto& member : workload.GetObject()) {
      const std::string_view key = json::Text(member.name);
      if (key.starts_with("Input ")) tensors.inputs.push_back(TensorOf(member.value));
      if (key.starts_with("Output ")) tensors.outputs.push_back(TensorOf(member.value));
    }
    by_guid[guid] = std::move(tensors);
  }
  return by_guid;
}

}  // namespace opline::armnn
