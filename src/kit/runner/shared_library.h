#pragma once

#include <dlfcn.h>

#include <string>

#include "base/result.h"

namespace opline::runner {

// A runtime's library, which stays loaded.
class SharedLibrary {
 public:
  static Result<SharedLibrary> Open(const std::string& path) {
    if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return SharedLibrary(handle);
    return Error{std::string("cannot load the runtime: ") + dlerror(),
                 "name its library with --runtime-lib", Fault::kRuntime};
  }

  // Returns whether it, or a library that it needs, has the function.
  template <typename Function>
  bool Try(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    return function != nullptr;
  }

  template <typename Function>
  void Need(const char* name, Function*& function) {
    if (!Try(name, function) && missing_.empty()) missing_ = name;
  }

  // The first function that was needed and is not there.
  const std::string& missing() const { return missing_; }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
  std::string missing_;
};

}  // namespace opline::runner
