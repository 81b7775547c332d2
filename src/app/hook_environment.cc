#include "app/hook_environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "app/runtimes.h"
#include "base/strings.h"
#include "collector/installation.h"
#include "kit/hook/environment.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

// The loaders' lists have no way to quote these.
bool CanBeListed(const fs::path& path) {
  return path.string().find_first_of(": $") == std::string::npos;
}

// Ours comes after the user's, whose order may matter.
std::string WithEntry(const char* variable, const std::string& entry) {
  const char* given = std::getenv(variable);
  if (given == nullptr || *given == '\0') return entry;
  return Contains(given, entry) ? given : fmt::format("{}:{}", given, entry);
}

std::string ModuleOf(const HookInfo& info) {
  return fmt::format("{}{}{}", hook::kModulePrefix, info.name, hook::kModuleSuffix);
}

}  // namespace

Result<Hooks> ChooseHooks(const std::string& list) {
  Hooks all;
  for (const RuntimeInfo* runtime : Runtimes()) {
    if (runtime->hook != nullptr) all.push_back(runtime->hook);
  }
  if (list == "all") return all;
  Hooks chosen;
  if (list == "none") return chosen;
  for (const std::string_view name : Split(list, ",")) {
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const HookInfo* one) { return one->name == name; });
    if (found == all.end()) {
      return Error{fmt::format("there is no hook '{}'", name),
                   "choose all, none, or some of " + ListHooks(all, &HookInfo::name, ",")};
    }
    if (std::find(chosen.begin(), chosen.end(), *found) == chosen.end()) chosen.push_back(*found);
  }
  return chosen;
}

std::string ListHooks(const Hooks& hooks, std::string_view HookInfo::*member,
                      std::string_view separator) {
  std::vector<std::string_view> words;
  for (const HookInfo* info : hooks) words.push_back(info->*member);
  return Join(words, separator);
}

Result<HookEnvironment> HookEnvironment::Create(const Hooks& hooks) {
  HookEnvironment environment;
  auto& variables = environment.variables;
  variables[hook::kHooksVariable] = ListHooks(hooks, &HookInfo::name, ",");
  if (hooks.empty()) return environment;
  for (const HookInfo* info : hooks) OPLINE_TRY(FindHelper(ModuleOf(*info)));
  OPLINE_LET(preload, FindHelper(hook::kPreloadFile));
  fs::path directory = fs::path(preload).parent_path();
  if (!CanBeListed(directory)) {
    OPLINE_LET(alias, TempDir::Create());
    std::error_code error;
    fs::create_directory_symlink(directory, alias.path() / "hooks", error);
    if (error || !CanBeListed(alias.path())) {
      return Error{fmt::format("LD_PRELOAD cannot name '{}'", preload),
                   "move opline to a path without a space, colon or dollar sign"};
    }
    directory = environment.alias.emplace(std::move(alias)).path() / "hooks";
  }
  variables["LD_PRELOAD"] = WithEntry("LD_PRELOAD", directory / hook::kPreloadFile);
  for (const HookInfo* info : hooks) {
    if (const char* plugins = info->plugin_variable)
      variables[plugins] = WithEntry(plugins, directory / ModuleOf(*info));
  }
  // AddressSanitizer refuses to start after any preloaded library, lest that interpose on it.
  variables["ASAN_OPTIONS"] = WithEntry("ASAN_OPTIONS", "verify_asan_link_order=0");
  return environment;
}

}  // namespace opline
