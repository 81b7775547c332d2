//   opencv_dnn MODEL SIZE ACTION...
//
// The input is 1x3xSIZExSIZE. An action is "opencl", "cpu", "bad-input", "extend", "to:LAYER",
// "keep:LAYER", "alone:LAYER" or a number of runs.
#include <opencv2/dnn.hpp>

#include <cstddef>
#include <cstdio>
#include <string>

#include "runtimes/opencv/hook/abi.h"

// What the hook takes for granted.
namespace ours = opline::opencv;
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
static_assert(offsetof(cv::dnn::Layer, type) == offsetof(ours::Layer, type));
static_assert(offsetof(cv::dnn::Layer, preferableTarget) == offsetof(ours::Layer, target));
static_assert(cv::dnn::DNN_TARGET_OPENCL == 1 && cv::dnn::DNN_TARGET_OPENCL_FP16 == 2);
static_assert(sizeof(cv::dnn::Net) == sizeof(ours::Net) &&
              sizeof(cv::String) == sizeof(ours::String));

int main(int argc, char** argv) {
  cv::dnn::Net net = cv::dnn::readNet(argv[1]);
  const int size = std::stoi(argv[2]);
  const auto run = [&](int channels, const std::string& last) {
    net.setInput(cv::Mat({1, channels, size, size}, CV_32F, cv::Scalar(0.5)));
    std::printf("%.4g\n", cv::sum(net.forward(last))[0]);
  };
  for (int i = 3; i < argc; ++i) {
    const std::string action = argv[i];
    if (action == "opencl" || action == "cpu") {
      net.setPreferableTarget(action == "cpu" ? cv::dnn::DNN_TARGET_CPU
                                              : cv::dnn::DNN_TARGET_OPENCL);
    } else if (action == "bad-input") {
      try {
        run(5, "");
      } catch (const cv::Exception&) {
        std::puts("refused");
      }
    } else if (action == "extend") {
      cv::dnn::LayerParams none;
      net.addLayerToPrev("extra", "Softmax", none);
    } else if (action.rfind("keep:", 0) == 0) {
      std::vector<cv::Mat> outputs;
      net.forward(outputs, std::vector{action.substr(5), net.getLayerNames().back()});
    } else if (action.rfind("alone:", 0) == 0) {
      std::vector<cv::Mat> values = {cv::Mat({1, 3, size, size}, CV_32F, cv::Scalar(0.5))}, none;
      net.getLayer(action.substr(6))->forward(values, values, none);
    } else if (action.rfind("to:", 0) == 0) {
      run(3, action.substr(3));
    } else {
      for (int runs = std::stoi(action); runs > 0; --runs) run(3, "");
    }
  }
}
