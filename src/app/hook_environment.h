#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/result.h"

namespace opline {

// The names in "opencl,openmp", "all" or "none".
Result<std::vector<std::string>> ChooseHooks(const std::string& list);

// What brings the hooks into a program and its children. It must outlive them.
struct HookEnvironment {
  static Result<HookEnvironment> Create(const std::vector<std::string>& hooks);

  std::map<std::string, std::string> variables;
  std::optional<TempDir> alias;
};

}  // namespace opline
