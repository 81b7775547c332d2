#pragma once

#include "kit/run_support.h"

namespace opline::onnxruntime {

extern const Remedies kRemedies;

}  // namespace opline::onnxruntime
