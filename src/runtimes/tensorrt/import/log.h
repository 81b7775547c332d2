#pragma once

#include "runtimes/tensorrt/import/files.h"

namespace opline::tensorrt {

// The tables that --dumpProfile printed.
Result<std::vector<Timings>> ReadLog(ByteStream& input);

}  // namespace opline::tensorrt
