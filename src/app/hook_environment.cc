#include "app/hook_environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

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

Hooks KnownHooks() {
  Hooks known;
  for (const RuntimeInfo* runtime : Runtimes()) {
    if (runtime->hook != nullptr) known.push_back(runtime->hook);
  }
  return known;
}

Result<Hooks> ChooseHooks(const std::string& list) {
  if (list == "none") return Hooks();
  Hooks known = KnownHooks();
  std::set<const HookInfo*> named;
  bool wants_all = false;
  for (const std::string_view name : Split(list, ",")) {
    const auto found = std::ranges::find(known, name, &HookInfo::name);
    if (found == known.end() && name != "all") {
      return Error{fmt::format("there is no hook '{}'", name),
                   "choose all, none, or some of " + ListHooks(known, &HookInfo::name, ",")};
    }
    if (found != known.end()) named.insert(*found);
    wants_all = wants_all || name == "all";
  }
  // A hook on request is of little use without those that give the layers.
  wants_all = wants_all || std::ranges::all_of(named, &HookInfo::is_on_request);
  std::erase_if(known, [&](const HookInfo* one) {
    return !named.contains(one) && (one->is_on_request || !wants_all);
  });
  return known;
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
    if (info->injection_variable == nullptr) continue;
    const char* given = std::getenv(info->injection_variable);
    if (given == nullptr || *given == '\0' || Contains(given, ModuleOf(*info))) {
      variables[info->injection_variable] = directory / ModuleOf(*info);
    } else {
      environment.warnings.push_back(fmt::format("{} is not recorded, as {} names another tool",
                                                 info->title, info->injection_variable));
    }
  }
  // AddressSanitizer refuses to start after any preloaded library, lest that interpose on it.
  variables["ASAN_OPTIONS"] = WithEntry("ASAN_OPTIONS", "verify_asan_link_order=0");
  return environment;
}

}  // namespace opline
