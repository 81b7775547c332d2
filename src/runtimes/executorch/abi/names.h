#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// What the hook and the importer call their steps, and the linkers read back.
namespace opline::executorch {

inline constexpr const char* kRuntime = "executorch";
inline constexpr const char* kMethodProperty = "method";

inline constexpr const char* kKernelBackend = "CPU";
inline constexpr const char* kXnnpackBackend = "XNNPACK";

// The type of a step that calls a delegate, whose own operations are steps inside it.
inline constexpr const char* kDelegateCall = "Delegate call";
// The one operation of a partition whose real ones cannot be timed.
inline constexpr const char* kWholePartition = "Partition";

// "aten::add @12"
inline std::string InstructionName(std::string_view type, std::size_t instruction) {
  return std::string(type) + " @" + std::to_string(instruction);
}

// "Add (ND) #2 @12" is the second operation of that name in the partition, as an ETDump counts.
inline std::string OperationName(std::string_view name, std::size_t count,
                                 std::size_t instruction) {
  return InstructionName(std::string(name) + " #" + std::to_string(count), instruction);
}

// "Add", of "Add (ND)".
inline std::string_view OperationType(std::string_view name) {
  return name.substr(0, name.find(" ("));
}

}  // namespace opline::executorch
