#pragma once

#include <string>

#include "base/result.h"
#include "models/model_file.h"

namespace opline {

// A runtime that opline can drive.
struct RuntimeKind {
  const char* title;
  const char* runner;
  const char* library;   // Its file, which may have a version after it.
  const char* variable;  // That may name it, or null.
  const char* program;   // One that is installed with it, or null.
  const char* package;   // The Python package that holds it.
  const char* remedy;    // How to get it.
};

const RuntimeKind& RuntimeFor(ModelFormat format);

struct RuntimeLibrary {
  const RuntimeKind* kind;
  std::string path;       // For dlopen.
  std::string found_by;   // "ORT_DYLIB_PATH"
  bool is_guess = false;  // Nothing says that it exists.
};

// Looks at `given`, then the variable, then beside the program, then in the packages of the python3
// on PATH, and last leaves it to the system's loader. A place that was named must hold it: another
// build would be another result.
Result<RuntimeLibrary> FindRuntime(const RuntimeKind& kind, const std::string& given);
// For a library that was only a guess, and is not there.
Error RuntimeNotFound(const RuntimeKind& kind);

// One of opline's own programs, found from the place of this one.
Result<std::string> FindHelper(const std::string& name);

}  // namespace opline
