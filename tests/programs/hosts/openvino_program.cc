// Runs a model four times on OpenVINO's C++ interface, and prints a sum of each result.
#include <cstdio>
#include <openvino/runtime/core.hpp>

int main(int /*count*/, char** arguments) {
  ov::Core core;
  ov::InferRequest request = core.compile_model(arguments[1], "CPU").create_infer_request();
  ov::Tensor input = request.get_input_tensor();
  for (int run = 1; run <= 4; ++run) {
    std::fill_n(input.data<float>(), input.get_size(), static_cast<float>(run));
    request.infer();
    ov::Tensor output = request.get_output_tensor();
    double sum = 0;
    for (std::size_t i = 0; i < output.get_size(); ++i) sum += output.data<float>()[i];
    std::printf("%a\n", sum);
  }
}
