#include "collector/find_runtime.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "collector/child.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLibraryName = "libonnxruntime.so";

// It imports nothing from the package or the current directory.
constexpr const char* kLocateWheel =
    "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; "
    "sys.stdout.write(u.find_spec('onnxruntime').submodule_search_locations[0])";

std::optional<fs::path> LibraryIn(const fs::path& directory) {
  std::error_code ignored;
  for (const fs::path& place : {directory, directory / "capi", directory / "lib"}) {
    std::optional<fs::path> best;
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (!entry.path().filename().string().starts_with(kLibraryName)) continue;
      if (!best || entry.path() < *best) best = entry.path();
    }
    if (best) return best;
  }
  return std::nullopt;
}

Result<RuntimeLibrary> Named(const std::string& path, const std::string& by) {
  std::error_code ignored;
  std::optional<fs::path> file = fs::is_directory(path, ignored) ? LibraryIn(path) : path;
  if (file && fs::exists(*file, ignored)) return RuntimeLibrary{fs::absolute(*file), by};
  return Error{
      fmt::format("there is no ONNX Runtime at '{}', which {} names", path, by),
      fmt::format("point it at {}, or drop it and 'pip install onnxruntime'", kLibraryName)};
}

}  // namespace

Result<RuntimeLibrary> FindOnnxRuntime(const std::string& given) {
  if (!given.empty()) return Named(given, "--runtime-lib");
  if (const char* path = std::getenv("ORT_DYLIB_PATH"); path != nullptr && *path != '\0') {
    return Named(path, "ORT_DYLIB_PATH");
  }
  if (const auto package = OutputOf({"python3", "-c", kLocateWheel})) {
    if (const auto file = LibraryIn(*package)) return RuntimeLibrary{*file, "the python3 on PATH"};
  }
  return RuntimeLibrary{std::string(kLibraryName), "the system's loader", true};
}

Result<std::string> FindHelper(const std::string& name) {
  std::error_code error;
  const fs::path prefix = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  const fs::path helper = prefix / "libexec" / "opline" / name;
  if (fs::exists(helper, error)) return helper.string();
  return Error{fmt::format("'{}' is missing", helper.string()),
               "keep opline's bin, lib and libexec directories together", Fault::kRuntime};
}

}  // namespace opline
