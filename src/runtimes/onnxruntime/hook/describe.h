#pragma once

#include <opline/opline.h>

#include "kit/hook/input_shapes.h"
#include "runtimes/onnxruntime/abi/trace/trace.h"
#include "runtimes/onnxruntime/hook/shape_reading.h"

// Tells the SDK about ONNX Runtime's steps.
namespace opline::onnxruntime {

class SessionSteps;

// `inputs` are those that the node's shapes hold for, if that is known.
void DescribeStep(opline_id model, opline_id id, const TraceNode& node, opline_id inputs = 0);

// Records what the run that has just ended has read.
void DescribeShapes(SessionSteps& session, ShapeReading& reading, ShapeUse use,
                    const hook::GivenInputs& inputs) noexcept;

}  // namespace opline::onnxruntime
