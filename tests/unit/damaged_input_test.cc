// Inputs of the kinds that tests/fuzz has found faults with.
#include <gtest/gtest.h>

#include "models/onnx/bytes/input_edits.h"
#include "models/onnx/bytes/schema.h"
#include "models/onnx/bytes/unique_names.h"
#include "profile/timeline_builder.h"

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

TEST(Damaged, WhatLastsOverAYearIsLeftOut) {
  Profile profile;
  const ModelId model = profile.models.Add({});
  const StepId step = profile.steps.Add({.model = model});
  TimelineBuilder timeline(profile);
  TimelineBuilder::Lane& lane = timeline.AddLane(0);
  for (const Nanos end : {Nanos(5), kLongestDuration + Nanos(1)}) {
    lane.BeginRun(Nanos(0), model, kNoName, opline::Run::Mark::kNone);
    lane.BeginStep(Nanos(0), step);
    lane.EndStep(end, step);
    lane.EndRun(end, model);
  }
  timeline.Finish();
  EXPECT_EQ(profile.held.executions.size(), 1U);
  EXPECT_TRUE(profile.runs[RunId{0}].whole);
  EXPECT_FALSE(profile.runs[RunId{1}].whole);
  EXPECT_EQ(profile.warnings,
            std::vector<std::string>{"2 events left out for lasting over a year"});
}

}  // namespace
}  // namespace opline
