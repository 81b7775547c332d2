#include "models/onnx/bytes/without_weights.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <fstream>
#include <random>

#include "base/files.h"
#include "models/onnx/bytes/schema.h"
#include "models/onnx/bytes/skeleton.h"

namespace opline::onnx {
namespace {

// Models with constants on both sides of every limit, in every place that can hold them.
class RandomModel {
 public:
  explicit RandomModel(unsigned seed) : random_(seed) {}

  std::string Model() {
    return Number(model::kIrVersion, 8) + Bytes(model::kGraph, Graph(2)) +
           Bytes(model::kFunction, Bytes(function::kNode, Node(1)) +
                                       Bytes(function::kDefaultAttribute, Attribute(0))) +
           Bytes(model::kOpset, Number(opset::kVersion, 17));
  }

 private:
  static std::string Bytes(std::uint32_t tag, const std::string& content) {
    std::string out;
    protozero::pbf_writer(out).add_bytes(tag, content);
    return out;
  }
  static std::string Number(std::uint32_t tag, std::uint64_t value) {
    std::string out;
    protozero::pbf_writer(out).add_uint64(tag, value);
    return out;
  }
  std::size_t Count() { return std::array{0U, 1U, 16U, 17U, 200U, 300U, 20'000U}[random_() % 7]; }
  std::string Name() { return "n" + std::to_string(random_()); }

  // Packed, or one to a field.
  std::string Values(std::uint32_t packed_tag, std::uint32_t single_tag, std::size_t count) {
    if (random_() % 2 == 0) return Bytes(packed_tag, std::string(8 * count, 'w'));
    std::string out;
    for (std::size_t i = 0; i < count; ++i) out += Number(single_tag, i % 100);
    return out;
  }

  std::string Tensor() {
    const std::size_t count = Count();
    return Number(tensor::kDims, count) + Number(tensor::kDataType, DataTypeCode("int64")) +
           Values(tensor::kRawData, tensor::kInt64Data, count) + Bytes(tensor::kName, Name());
  }

  std::string Attribute(int depth) {
    const auto kind = random_() % (depth > 0 ? 3 : 2);
    const std::string value = kind == 0   ? Values(attribute::kString, attribute::kInts, Count())
                              : kind == 1 ? Bytes(attribute::kTensor, Tensor())
                                          : Bytes(attribute::kGraph, Graph(depth - 1));
    return Bytes(attribute::kName, Name()) + value + Number(attribute::kType, kind);
  }

  std::string Node(int depth) {
    return Bytes(node::kOutput, Name()) + Bytes(node::kAttribute, Attribute(depth)) +
           Bytes(node::kAttribute, Attribute(depth));
  }

  std::string Graph(int depth) {
    return Bytes(graph::kNode, Node(depth)) + Bytes(graph::kInitializer, Tensor()) +
           Bytes(graph::kSparseInitializer, Bytes(sparse_tensor::kValues, Tensor())) +
           Bytes(graph::kInput, Bytes(value_info::kName, Name()));
  }

  std::mt19937 random_;
};

class WithoutWeights : public testing::Test {
 protected:
  std::string Read(const std::string& model) {
    std::ofstream(path_, std::ios::binary) << model;
    return *ReadWithoutWeights(path_);
  }

  Result<TempDir> folder_ = TempDir::Create();
  std::string path_ = folder_->path() / "model.onnx";
};

TEST_F(WithoutWeights, TheSkeletonIsThatOfTheWholeFile) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const std::string model = RandomModel(seed).Model();
    const std::string light = Read(model);
    ASSERT_TRUE(Skeleton(model) && Skeleton(light)) << seed;
    EXPECT_EQ(*Skeleton(light), *Skeleton(model)) << seed;
    EXPECT_EQ(light.find(std::string(2000, 'w')), std::string::npos) << seed;
  }
}

TEST_F(WithoutWeights, ACutOffFileHasNoSkeleton) {
  const std::string model = RandomModel(1).Model();
  for (std::size_t size = 0; size < model.size(); size += 1 + model.size() / 50) {
    EXPECT_FALSE(Skeleton(Read(model.substr(0, size)))) << size;
  }
}

TEST_F(WithoutWeights, APipeIsNotOpened) {
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  EXPECT_FALSE(ReadWithoutWeights(path_));
}

}  // namespace
}  // namespace opline::onnx
