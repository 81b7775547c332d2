#include "hooks/onnxruntime/step_object.h"

#include <sys/uio.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

namespace opline::ort {
namespace {

struct StepObject {
  void* table;
  std::int64_t node_index;
  // A std::string of libstdc++, in some builds.
  const char* name;
  std::size_t name_size;
  std::size_t name_room;  // A short name lies here instead.
};

// The object may be shorter than we think and hold anything there, so the kernel does the reading.
bool ReadSafely(const void* from, void* to, std::size_t size) {
  const iovec source{const_cast<void*>(from), size};
  const iovec target{to, size};
  return process_vm_readv(getpid(), &target, 1, &source, 1, 0) == static_cast<ssize_t>(size);
}

std::string ReadName(const void* step) {
  constexpr std::size_t kLongestShortName = 15;
  constexpr std::size_t kLongestName = 4096;
  StepObject object{};
  if (!ReadSafely(step, &object, sizeof(object)) || object.name_size > kLongestName) return "";
  const bool is_short =
      object.name == static_cast<const char*>(step) + offsetof(StepObject, name_room);
  if (is_short ? object.name_size > kLongestShortName : object.name_room < object.name_size)
    return "";
  std::string name(object.name_size + 1, '\0');
  if (!ReadSafely(object.name, name.data(), name.size()) || name.find('\0') != object.name_size)
    return "";
  name.pop_back();
  return name;
}

}  // namespace

std::int64_t NodeIndexOfStep(const void* step) {
  std::int64_t index = 0;
  std::memcpy(&index, static_cast<const char*>(step) + offsetof(StepObject, node_index),
              sizeof(index));
  return index;
}

std::string NameOfStep(const void* step) {
  const std::string name = ReadName(step);
  return name.empty() ? "node " + std::to_string(NodeIndexOfStep(step)) : name;
}

}  // namespace opline::ort
