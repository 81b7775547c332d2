#include "app/hook_environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/strings.h"
#include "driver/find_library.h"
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

}  // namespace

Result<std::vector<std::string>> ChooseHooks(const std::string& list) {
  std::vector<std::string> all;
  for (const hooks::HookInfo& hook : hooks::kHooks) all.emplace_back(hook.name);
  if (list == "all") return all;
  std::vector<std::string> chosen;
  if (list == "none") return chosen;
  for (const std::string_view name : Split(list, ",")) {
    if (std::find(all.begin(), all.end(), name) == all.end()) {
      return Error{fmt::format("there is no hook '{}'", name),
                   "choose all, none, or some of " + Join(all, ",")};
    }
    chosen.emplace_back(name);
  }
  return chosen;
}

Result<HookEnvironment> HookEnvironment::Create(const std::vector<std::string>& hooks) {
  HookEnvironment environment;
  auto& variables = environment.variables;
  variables[hooks::kHooksVariable] = Join(hooks, ",");
  if (hooks.empty()) return environment;
  OPLINE_TRY(FindHelper(hooks::kHooksFile));
  OPLINE_LET(preload, FindHelper(hooks::kPreloadFile));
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
  variables["LD_PRELOAD"] = WithEntry("LD_PRELOAD", directory / hooks::kPreloadFile);
  if (std::find(hooks.begin(), hooks.end(), "opencl") != hooks.end())
    variables["OPENCL_LAYERS"] = WithEntry("OPENCL_LAYERS", directory / hooks::kHooksFile);
  // AddressSanitizer refuses to start after any preloaded library, lest that interpose on it.
  variables["ASAN_OPTIONS"] = WithEntry("ASAN_OPTIONS", "verify_asan_link_order=0");
  return environment;
}

}  // namespace opline
