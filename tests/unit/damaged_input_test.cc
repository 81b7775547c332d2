// Inputs of the kinds that tests/fuzz has found faults with.
#include <gtest/gtest.h>

#include "wire/onnx/input_edits.h"
#include "wire/onnx/schema.h"
#include "wire/onnx/unique_names.h"

namespace opline {
namespace {

std::string Message(std::uint32_t tag, const std::string& content) {
  std::string out;
  protozero::pbf_writer(out).add_bytes(tag, content);
  return out;
}

TEST(Damaged, OnnxInputsAreNotEdited) {
  const std::string input = Message(onnx::value_info::kName, "x") +
                            Message(onnx::value_info::kType, std::string(2, '\0'));
  const std::string model = Message(onnx::model::kGraph, Message(onnx::graph::kInput, input));
  EXPECT_EQ(onnx::WithFixedDimensions(model, {{"x", {1}}}), std::nullopt);
}

TEST(Damaged, AnOnnxNodeWhoseNameIsANumberIsNotRenamed) {
  std::string node;
  protozero::pbf_writer(node).add_int32(onnx::node::kName, 1);
  EXPECT_FALSE(
      onnx::WithUniqueNodeNames(Message(onnx::model::kGraph, Message(onnx::graph::kNode, node))));
}

}  // namespace
}  // namespace opline
