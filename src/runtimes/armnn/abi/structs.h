#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

// The structs that a program must make in order to run a model, by the major version of Arm NN's
// interface. It has no C API, and their constructors are inline.
namespace opline::armnn {

struct ProfilingOptions {
  bool is_enabled = false;
  bool has_timeline = false;
  std::string outgoing_file;
  std::string incoming_file;
  bool is_file_only = false;
  std::uint32_t period_us = 10'000;
  std::string file_format = "binary";
  std::vector<std::shared_ptr<void>> handlers;
};

struct RuntimeOptions22 {
  std::shared_ptr<void> tuned_parameters;
  bool profiles_gpu = false;
  std::string backends_path;
  ProfilingOptions profiling;
  std::vector<void*> backend_options;
};

struct RuntimeOptions33 {
  std::shared_ptr<void> tuned_parameters;
  bool profiles_gpu = false;
  std::string backends_path;
  bool is_protected = false;
  std::map<std::string, std::shared_ptr<void>> allocators;
  std::map<std::string, std::shared_ptr<void>> memory_strategies;
  ProfilingOptions profiling;
  std::vector<void*> backend_options;
};

// A TensorInfo, which we only hand back.
struct alignas(8) TensorInfo {
  std::array<std::byte, 88> bytes;
};
inline constexpr std::size_t kTensorInfoBytes22 = 80;
inline constexpr std::size_t kTensorInfoBytes33 = 88;

}  // namespace opline::armnn
