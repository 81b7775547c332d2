#pragma once

#include <opline/opline.h>

#include "runtimes/onnxruntime/abi/trace/trace.h"

// Tells the SDK about ONNX Runtime's steps.
namespace opline::onnxruntime {

class SessionSteps;

// `inputs` are those that the node's shapes hold for, if that is known.
void DescribeStep(opline_id model, opline_id id, const TraceNode& node, opline_id inputs = 0);

// Ends the reading of shapes. Those of a run that failed are dropped.
void DescribeShapes(SessionSteps& session, bool succeeded, opline_id inputs) noexcept;

}  // namespace opline::onnxruntime
