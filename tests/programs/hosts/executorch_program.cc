// Runs each model four times on ExecuTorch's C++ interface, and prints a sum of each result.
#include <executorch/extension/module/module.h>

#include <array>
#include <cstdio>
#include <numeric>
#include <vector>

int main(int count, char** arguments) {
  using executorch::aten::ScalarType;
  using executorch::aten::Tensor;
  using executorch::aten::TensorImpl;
  std::array<std::int32_t, 4> sizes = {1, 3, 32, 32}, strides = {3072, 1024, 32, 1};
  std::array<std::uint8_t, 4> order = {0, 1, 2, 3};
  for (int model = 1; model < count; ++model) {
    executorch::extension::Module module(arguments[model]);
    for (int run = 1; run <= 4; ++run) {
      std::vector<float> pixels(3072, static_cast<float>(run));
      TensorImpl input(ScalarType::Float, 4, sizes.data(), pixels.data(), order.data(),
                       strides.data());
      const auto outputs = module.forward(Tensor(&input));
      if (!outputs.ok()) return 1;
      const Tensor& output = outputs->front().toTensor();
      const auto* values = output.const_data_ptr<float>();
      std::printf("%a\n", std::accumulate(values, values + output.numel(), 0.0));
    }
  }
}
