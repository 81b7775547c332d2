// acl_graph convnet|grouped|quantized|throws neon|cl RUNS THREADS
// Networks on Compute Library's graph API. Each run prints a checksum of its output.
#include <arm_compute/graph.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "checksum.h"

namespace {

namespace acl = arm_compute;
using namespace acl::graph::frontend;
using acl::DataLayout;
using acl::DataType;
using acl::PadStrideInfo;
using acl::TensorShape;
using acl::graph::ITensorAccessor;

struct Fill : ITensorAccessor {
  bool access_tensor(acl::ITensor& tensor) override {
    const std::size_t size = tensor.info()->total_size();
    if (tensor.info()->data_type() == DataType::F32) {
      const std::span values(reinterpret_cast<float*>(tensor.buffer()), size / sizeof(float));
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<float>(i % 13 + 1) / 512;
    } else {
      for (std::size_t i = 0; i < size; ++i) tensor.buffer()[i] = i % 4 == 0 ? i % 11 : 0;
    }
    return true;
  }
};

// A graph runs again for as long as its accessors return true.
struct Print : ITensorAccessor {
  explicit Print(bool throws_once) : throws(throws_once) {}
  bool access_tensor(acl::ITensor& tensor) override {
    if (std::exchange(throws, false)) throw std::runtime_error("not this time");
    PrintChecksum(
        {tensor.ptr_to_element({}), tensor.info()->dimension(0) * tensor.info()->element_size()});
    return false;
  }
  bool throws;
};

std::unique_ptr<ITensorAccessor> Values() { return std::make_unique<Fill>(); }

ActivationLayer Relu() { return {acl::ActivationLayerInfo::ActivationFunction::RELU}; }

// The network that the library's own framework was measured on.
void AddConvnet(Stream& net) {
  const PadStrideInfo halves(2, 2, 0, 1, 0, 1, acl::DimensionRoundingType::FLOOR), same(1, 1, 1, 1);
  net << InputLayer({TensorShape(3U, 32U, 32U, 1U), DataType::F32, {}, DataLayout::NHWC}, Values());
  net << ConvolutionLayer(3U, 3U, 16U, Values(), Values(), halves).set_name("stem/conv");
  net << BatchNormalizationLayer(Values(), Values(), Values(), Values()).set_name("stem/bn");
  net << Relu().set_name("stem/relu");
  SubStream block(net), shortcut(net);
  block << DepthwiseConvolutionLayer(3U, 3U, Values(), Values(), same).set_name("block/depthwise");
  block << ConvolutionLayer(3U, 3U, 16U, Values(), Values(), same).set_name("block/conv");
  block << Relu().set_name("block/relu");
  net << EltwiseLayer(std::move(block), std::move(shortcut), EltwiseOperation::Add)
             .set_name("block/add");
  net << PoolingLayer(
      acl::PoolingLayerInfo(acl::PoolingType::MAX, 2, DataLayout::NHWC, PadStrideInfo(2, 2)));
  net << FullyConnectedLayer(10U, Values(), Values()).set_name("head/fc");
  net << SoftmaxLayer().set_name("head/softmax");
}

// Channels first, a batch of two, and nothing square. The last three layers have no names.
void AddGrouped(Stream& net) {
  const PadStrideInfo uneven(2, 1, 1, 2, 0, 3, acl::DimensionRoundingType::FLOOR);
  net << InputLayer({TensorShape(20U, 12U, 8U, 2U), DataType::F32, {}, DataLayout::NCHW}, Values());
  net << ConvolutionLayer(5U, 3U, 12U, Values(), nullptr, uneven, 2).set_name("grouped");
  SubStream left(net), right(net);
  left << ConvolutionLayer(1U, 1U, 4U, Values(), Values(), PadStrideInfo()).set_name("left");
  right << ConvolutionLayer(1U, 1U, 1U, Values(), Values(), PadStrideInfo()).set_name("right");
  net << ConcatLayer(std::move(left), std::move(right)).set_name("join");
  net << ConvolutionLayer(1U, 1U, 6U, Values(), Values(), PadStrideInfo());
  net << BatchNormalizationLayer(Values(), Values(), Values(), Values()) << Relu();
}

void AddQuantized(Stream& net) {
  const acl::QuantizationInfo scale(0.05F, 3);
  net << InputLayer({TensorShape(8U, 16U, 16U, 1U), DataType::QASYMM8, scale, DataLayout::NHWC},
                    Values());
  net << ConvolutionLayer(3U, 3U, 8U, Values(), Values(), PadStrideInfo(1, 1, 1, 1), 1, scale,
                          scale)
             .set_name("conv");
  net << PoolingLayer(acl::PoolingLayerInfo(acl::PoolingType::AVG, DataLayout::NHWC))
             .set_name("mean");
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string name = argv[1];
  const auto target = std::string(argv[2]) == "cl" ? Target::CL : Target::NEON;
  Stream net(0, name);
  net << target;
  (name == "grouped" ? AddGrouped : (name == "quantized" ? AddQuantized : AddConvnet))(net);
  net << OutputLayer(std::make_unique<Print>(name == "throws"));
  acl::graph::GraphConfig config;
  config.num_threads = std::stoi(argv[4]);
  net.finalize(target, config);
  for (int run = 0; run < std::stoi(argv[3]); ++run) {
    try {
      net.run();
    } catch (const std::runtime_error& error) {
      std::puts(error.what());
    }
  }
}
