#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/strings.h"

// ONE's C API, whose header the wheels do not have.
namespace opline::onert {

inline constexpr int kSuccess = 0;
inline constexpr int kOutputTooSmall = 5;

inline constexpr std::size_t kMostAxes = 6;

struct TensorInfo {
  std::span<const std::int32_t> shape() const {
    return std::span(extents).first(std::clamp<std::int32_t>(rank, 0, kMostAxes));
  }

  std::int32_t type = 0;
  std::int32_t rank = 0;
  std::array<std::int32_t, kMostAxes> extents{};
  std::array<std::int32_t, 24> spare{};  // In case a later version writes more.
};

using QueryInfo = int(void* session, int what, std::uint32_t* value);
using CountTensors = int(void* session, std::uint32_t* count);
using DescribeTensor = int(void* session, std::uint32_t index, TensorInfo* info);

// "1.31.0"
inline std::string VersionOf(QueryInfo* query, void* session) {
  std::uint32_t number = 0;
  if (query == nullptr || query(session, 0, &number) != kSuccess) return "";
  return std::to_string(number >> 24) + "." + std::to_string(number >> 8 & 0xFFFF) + "." +
         std::to_string(number & 0xFF);
}

inline bool IsLoss(std::string_view type) { return type.ends_with("Loss"); }

// The operations that ONE adds to a model's own: copies between backends, and a loss to train by.
inline bool IsAddedOperation(std::string_view type) { return type == "Permute" || IsLoss(type); }

inline bool OnlyLaunches(std::string_view backend) {
  return IsOneOf(backend, {"acl_cl", "gpu_cl"});
}

inline constexpr const char* kForwardPhase = "forward";
inline constexpr const char* kBackwardPhase = "backward";

}  // namespace opline::onert
