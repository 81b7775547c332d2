#pragma once

#include <vector>

#include "base/units.h"
#include "kit/hook/step_shapes.h"
#include "runtimes/onnxruntime/hook/value_type.h"

namespace opline::onnxruntime {

// Whether a run reads its steps' shapes, which takes about half a microsecond a step.
enum class ShapeUse {
  kNone,
  kAsBefore,  // It reads none, and records those of an earlier run with the same inputs.
  kForRun,
  kForSteps,  // They also become part of the steps' descriptions.
};

// What one run has read. A session keeps it for later runs, which then allocate nothing.
struct ShapeReading {
  struct Call {
    bool began = false;
    std::int64_t ended = 0;  // How often.
    Nanos time{};
  };

  std::vector<Call> calls;  // By step.
  std::vector<ValueType> types;
  hook::StepShapes for_sdk;
};

}  // namespace opline::onnxruntime
