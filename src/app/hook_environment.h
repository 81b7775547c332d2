#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/result.h"
#include "kit/runtime.h"

namespace opline {

using Hooks = std::vector<const HookInfo*>;

Hooks KnownHooks();
// `list` is "none", or has names and "all" with commas between.
Result<Hooks> ChooseHooks(const std::string& list);
// One member of each, such as &HookInfo::title.
std::string ListHooks(const Hooks& hooks, std::string_view HookInfo::*member,
                      std::string_view separator);

// What brings the hooks into a program and its children. It must outlive them.
struct HookEnvironment {
  static Result<HookEnvironment> Create(const Hooks& hooks);

  std::map<std::string, std::string> variables;
  std::vector<std::string> warnings;
  std::optional<TempDir> alias;
};

}  // namespace opline
