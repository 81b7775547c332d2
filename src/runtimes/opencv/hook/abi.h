#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>

// As much of OpenCV 4's public classes as we touch. tests/programs/hosts/opencv_dnn.cc compares it
// with the real headers.
namespace opline::opencv {

// The program may have an allocator of its own, and we have our own C++ runtime.
inline void DeleteHosts(void* memory) {
  const auto operator_delete = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "_ZdlPv"));
  if (operator_delete != nullptr) return operator_delete(memory);
  dlerror();
  std::free(memory);
}

// A std::string of the host's.
struct String {
  ~String() {
    if (text != inside.data()) DeleteHosts(text);
  }
  std::string_view view() const { return {text, size}; }

  char* text;
  std::size_t size;
  std::array<char, 16> inside;
};

// A std::vector of the host's.
template <typename T>
struct Vector {
  Vector(const Vector&) = delete;
  ~Vector() {
    std::destroy(first, last);
    DeleteHosts(first);
  }
  std::span<const T> items() const { return {first, last}; }

  T* first;
  T* last;
  T* room;
};

inline bool IsOpenCl(int target) { return target == 1 || target == 2; }

// cv::dnn::Layer
struct Layer {
  void** table;
  std::array<void*, 3> blobs;
  String name;
  String type;
  int target;

  bool is_on_opencl() const { return IsOpenCl(target); }
};

// cv::dnn::Net, which is a handle: its copies share what it points to.
struct Net {
  // Like the real one, it cannot travel in registers.
  Net(const Net& other)  // NOLINT(modernize-use-equals-default)
      : network(other.network), count(other.count) {}

  const void* network;
  void* count;
};

// What one copy of the library offers.
struct Api {
  Vector<String> (*layer_names)(const Net* net);  // From layer 1. Layer 0 takes the inputs.
  std::shared_ptr<Layer> (*layer)(const Net* net, int id);
  Vector<std::shared_ptr<Layer>> (*layer_inputs)(const Net* net, int id);
  std::size_t forward_slot;  // Among a layer's virtual functions.
};

}  // namespace opline::opencv
