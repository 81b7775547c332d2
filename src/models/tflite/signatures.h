#pragma once

#include <string_view>
#include <vector>

#include "models/model_format.h"

namespace opline::tflite {

// In the order of the file. Old files have none, and neither has one that is damaged.
std::vector<Signature> ReadSignatures(std::string_view model);

}  // namespace opline::tflite
