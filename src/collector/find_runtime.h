#pragma once

#include <string>

#include "base/result.h"

namespace opline {

struct RuntimeLibrary {
  std::string path;       // For dlopen.
  std::string found_by;   // "ORT_DYLIB_PATH"
  bool is_guess = false;  // Nothing says that it exists.
};

// Looks at `given`, then ORT_DYLIB_PATH, then the wheel of the python3 on PATH, and last leaves it
// to the system's loader. A place that was named must hold it: another build would be another
// result.
Result<RuntimeLibrary> FindOnnxRuntime(const std::string& given);

// One of opline's own programs, found from the place of this one.
Result<std::string> FindHelper(const std::string& name);

}  // namespace opline
