#include "driver/quantize.h"

#include <filesystem>

#include "base/strings.h"
#include "collector/child.h"

namespace opline {

Status Quantize(const Quantizer& quantizer, const PreparedModel& model, const std::string& path) {
  namespace fs = std::filesystem;
  // A wheel's library is ENVIRONMENT/lib/python3.N/site-packages/PACKAGE/SUBFOLDER/FILE.
  const fs::path packages =
      fs::absolute(model.library.path).parent_path().parent_path().parent_path();
  const fs::path own_python = packages.parent_path().parent_path().parent_path() / "bin/python3";
  std::error_code ignored;
  const bool has_own_python =
      packages.filename() == "site-packages" && fs::exists(own_python, ignored);
  const runner::LoadRequest& request = model.request;
  const std::optional<std::string> said =
      OutputOf({has_own_python ? own_python.string() : "python3", "-B", "-c", quantizer.script,
                packages, request.edited_path.empty() ? request.model_path : request.edited_path,
                fs::path(request.model_path).parent_path(), path});
  if (!said) return Error{"python3 is missing, or the quantizer crashed"};
  if (!fs::exists(path, ignored)) return Error{std::string(Split(*said, "\n").front())};
  return {};
}

}  // namespace opline
