#pragma once

#include <string>

#include "base/result.h"
#include "kit/runtime.h"

namespace opline {

struct RuntimeLibrary {
  const RuntimeInfo* runtime;
  std::string path;       // For dlopen.
  std::string found_by;   // "--runtime-lib"
  bool is_guess = false;  // Nothing says that it exists.
};

// Looks at `given`, then the variable, then beside the program, then in the packages of the python3
// on PATH, and last leaves it to the system's loader. A place that was named must hold it: another
// build would be another result.
Result<RuntimeLibrary> FindLibrary(const RuntimeInfo& runtime, const std::string& given,
                                   std::string_view option_prefix = "--");
// For a library that was only a guess, and is not there.
Error LibraryNotFound(const RuntimeInfo& runtime);

}  // namespace opline
