#include "collector/installation.h"

#include <fmt/core.h>

namespace opline {

std::filesystem::path InstallationPrefix() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
}

Result<std::string> FindHelper(const std::string& name) {
  std::error_code error;
  const std::filesystem::path helper = InstallationPrefix() / "libexec" / "opline" / name;
  if (std::filesystem::exists(helper, error)) return helper.string();
  return Error{fmt::format("'{}' is missing", helper.string()),
               "keep opline's bin, lib and libexec directories together", Fault::kRuntime};
}

}  // namespace opline
