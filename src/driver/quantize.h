#pragma once

#include <string>

#include "driver/prepared_model.h"

namespace opline {

// Writes the model, with its edits, to `path`. The error says why the runtime's quantizer could
// not.
Status Quantize(const Quantizer& quantizer, const PreparedModel& model, const std::string& path);

}  // namespace opline
