// armnn RUNS [late | twice | file=PATH | json=PATH | on-request]
// A small network on Arm NN's reference backend, named as its TFLite parser would name it.
#include <unistd.h>

#include <armnn/ArmNN.hpp>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

using armnn::IConnectableLayer;

const armnn::TensorInfo kImage({1, 12, 12, 8}, armnn::DataType::Float32);

armnn::INetworkPtr BuildNetwork() {
  armnn::INetworkPtr network = armnn::INetwork::Create();
  IConnectableLayer* last = network->AddInputLayer(0, "image");
  const auto append = [&last](IConnectableLayer* layer) {
    last->GetOutputSlot(0).SetTensorInfo(kImage);
    last->GetOutputSlot(0).Connect(layer->GetInputSlot(0));
    last = layer;
  };
  const auto convolve = [&](unsigned side, const char* name) {
    armnn::Convolution2dDescriptor options;
    options.m_DataLayout = armnn::DataLayout::NHWC;
    options.m_StrideX = options.m_StrideY = 1;
    options.m_PadLeft = options.m_PadRight = options.m_PadTop = options.m_PadBottom = side / 2;
    const armnn::TensorInfo shape({8, side, side, 8}, armnn::DataType::Float32);
    const std::vector<float> weights(shape.GetNumElements(), 0.01F);
    append(network->AddConvolution2dLayer(options, armnn::ConstTensor(shape, weights),
                                          armnn::EmptyOptional(), name));
  };
  armnn::ActivationDescriptor relu;
  relu.m_Function = armnn::ActivationFunction::ReLu;
  convolve(1, "Conv2D:0:3");
  append(network->AddActivationLayer(relu, "Conv2D:0:3:RELU"));
  convolve(7, "Conv2D:0:5");
  append(network->AddSoftmaxLayer({}, "Softmax:0:6"));
  append(network->AddOutputLayer(0, "scores"));
  return network;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 2 ? argv[2] : "";
  const std::string path = mode.substr(mode.find('=') + 1);
  armnn::IRuntime::CreationOptions options;
  auto& profiling = options.m_ProfilingOptions;
  profiling.m_EnableProfiling = !mode.starts_with("json=");
  profiling.m_TimelineEnabled = profiling.m_EnableProfiling && mode != "late";
  profiling.m_FileOnly = mode.starts_with("file=");
  if (profiling.m_FileOnly) profiling.m_OutgoingCaptureFile = path;
  const armnn::IRuntimePtr runtime = armnn::IRuntime::Create(options);
  // Arm NN throws if its sending thread falls behind, hence the pauses.
  usleep(100'000);
  const armnn::INetworkPtr network = BuildNetwork();
  const auto load = [&] {
    armnn::NetworkId id = 0;
    runtime->LoadNetwork(
        id, armnn::Optimize(*network, {armnn::Compute::CpuRef}, runtime->GetDeviceSpec()));
    return id;
  };
  armnn::NetworkId id = load();
  runtime->GetProfiler(id)->EnableProfiling(mode.starts_with("json="));

  std::vector<float> in(kImage.GetNumElements(), 1), out(in.size());
  const auto run_all = [&] {
    for (int run = 0; run < std::stoi(argv[1]); ++run) {
      runtime->EnqueueWorkload(id, {{0, armnn::ConstTensor(kImage, in.data())}},
                               {{0, armnn::Tensor(kImage, out.data())}});
      usleep(5000);
    }
    std::cout << "score " << out[0] << std::endl;
  };
  run_all();
  if (mode == "twice") {
    id = load();
    run_all();
  }
  for (std::string line; mode == "on-request" && std::getline(std::cin, line);) run_all();
  if (mode.starts_with("json=")) {
    std::ofstream log(path);
    log << "Info: ArmNN v22\n";
    runtime->GetProfiler(id)->Print(log);
    log << "Info: Shutdown time: 1 ms\n";
  }
  usleep(100'000);
}
