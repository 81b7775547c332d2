#include "profile/gpu.h"

#include <algorithm>
#include <array>

#include "base/gpu_attributes.h"
#include "base/strings.h"

namespace opline {
namespace {

// What one multiprocessor can do in a cycle.
struct Architecture {
  std::uint64_t capability;
  double float32_flops;
  double float16_flops;
};
constexpr auto kArchitectures = std::to_array<Architecture>({{70, 128, 1024},
                                                             {75, 128, 1024},
                                                             {80, 128, 2048},
                                                             {86, 256, 1024},
                                                             {87, 256, 2048},
                                                             {89, 256, 1024},
                                                             {90, 256, 4096},
                                                             {100, 256, 8192},
                                                             {120, 256, 1024}});

// A trace has a GPU's name, but neither its clock nor its memory's speed.
struct Product {
  std::string_view name;
  std::uint64_t megahertz;
  std::uint64_t gigabytes_per_second;
};
constexpr auto kProducts = std::to_array<Product>({{"NVIDIA A10", 1695, 600},
                                                   {"NVIDIA A100 80GB PCIe", 1410, 1935},
                                                   {"NVIDIA A100-PCIE-40GB", 1410, 1555},
                                                   {"NVIDIA A100-SXM4-40GB", 1410, 1555},
                                                   {"NVIDIA A100-SXM4-80GB", 1410, 2039},
                                                   {"NVIDIA GeForce RTX 3090", 1695, 936},
                                                   {"NVIDIA GeForce RTX 4090", 2520, 1008},
                                                   {"NVIDIA H100 80GB HBM3", 1980, 3352},
                                                   {"NVIDIA H200", 1980, 4800},
                                                   {"NVIDIA L4", 2040, 300},
                                                   {"NVIDIA L40S", 2520, 864},
                                                   {"Tesla T4", 1590, 320},
                                                   {"Tesla V100-SXM2-16GB", 1530, 900},
                                                   {"Tesla V100-SXM2-32GB", 1530, 900}});

GpuAttributes Parse(std::string_view text) {
  GpuAttributes gpu;
  for (std::uint64_t* number :
       {&gpu.capability, &gpu.processors, &gpu.clock_hz, &gpu.bytes_per_second}) {
    const std::string_view digits = text.substr(0, text.find(','));
    *number = ParseNumber<std::uint64_t>(digits).value_or(0);
    text.remove_prefix(std::min(digits.size() + 1, text.size()));
  }
  gpu.name = text;
  const auto* product = std::ranges::find(kProducts, text, &Product::name);
  if (gpu.clock_hz == 0 && product != kProducts.end()) {
    gpu.clock_hz = product->megahertz * 1'000'000;
    gpu.bytes_per_second = product->gigabytes_per_second * 1'000'000'000;
  }
  return gpu;
}

}  // namespace

std::optional<GpuRoof> GpuRoof::Of(const Profile& profile, const std::set<NameId>& devices) {
  std::set<std::string_view> texts;
  for (const NameId device : devices)
    texts.insert(PropertyOf(profile.properties, GpuAttributes::KeyFor(profile.names[device])));
  if (texts.size() != 1) return std::nullopt;
  const GpuAttributes gpu = Parse(*texts.begin());
  const auto* each = std::ranges::find(kArchitectures, gpu.capability, &Architecture::capability);
  const double cycles = static_cast<double>(gpu.processors) * static_cast<double>(gpu.clock_hz);
  if (each == kArchitectures.end() || cycles == 0 || gpu.bytes_per_second == 0) return std::nullopt;
  return GpuRoof{.name = gpu.name,
                 .float32_flops = cycles * each->float32_flops,
                 .float16_flops = cycles * each->float16_flops,
                 .has_tf32 = gpu.capability >= 80,
                 .has_int8 = gpu.capability >= 75,
                 .bytes_per_second = static_cast<double>(gpu.bytes_per_second)};
}

// A library may multiply float32 as TF32, and nothing in a profile says so.
std::optional<double> GpuRoof::TensorFlops(std::string_view data_type) const {
  if (data_type == "float32") return has_tf32 ? float16_flops / 2 : float32_flops;
  if (IsOneOf(data_type, {"float16", "bfloat16"})) return float16_flops;
  if (has_int8 && IsOneOf(data_type, {"int8", "uint8"})) return 2 * float16_flops;
  return std::nullopt;
}

}  // namespace opline
