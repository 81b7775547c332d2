#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace opline {

// A GPU's roofline, worked out from its attributes. It is nominal: nothing of it was measured.
struct GpuRoof {
  // Empty unless the devices are alike, and enough is known of them.
  static std::optional<GpuRoof> Of(const Profile& profile, const std::set<NameId>& devices);

  // For matmuls and convolutions of this data type.
  std::optional<double> TensorFlops(std::string_view data_type) const;

  std::string name;
  double float32_flops = 0;
  double float16_flops = 0;  // On tensor cores, without sparsity.
  bool has_tf32 = false;
  bool has_int8 = false;
  double bytes_per_second = 0;
};

}  // namespace opline
