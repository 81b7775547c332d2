#include "driver/find_library.h"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "base/strings.h"
#include "collector/child.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

// It imports nothing from the package or the current directory.
constexpr const char* kLocateWheel =
    "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; "
    "sys.stdout.write(u.find_spec(sys.argv[1]).submodule_search_locations[0])";

fs::path Prefix() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
}

std::optional<fs::path> LibraryIn(const RuntimeKind& kind, const fs::path& directory) {
  std::error_code ignored;
  for (const fs::path& place : {directory, directory / "capi", directory / "lib"}) {
    std::optional<fs::path> best;
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (!entry.path().filename().string().starts_with(kind.library)) continue;
      if (!best || entry.path() < *best) best = entry.path();
    }
    if (best) return best;
  }
  return std::nullopt;
}

std::optional<fs::path> LibraryBesideProgram(const RuntimeKind& kind) {
  const char* search_path = std::getenv("PATH");
  if (kind.program == nullptr || search_path == nullptr) return std::nullopt;
  for (const std::string_view directory : Split(search_path, ":")) {
    std::error_code error;
    const fs::path home = fs::canonical(fs::path(directory) / kind.program, error).parent_path();
    if (error || !fs::path(directory).is_absolute()) continue;
    const std::optional<fs::path> beside = LibraryIn(kind, home);
    return beside ? beside : LibraryIn(kind, home.parent_path());
  }
  return std::nullopt;
}

Result<RuntimeLibrary> Named(const RuntimeKind& kind, const std::string& path,
                             const std::string& by) {
  std::error_code ignored;
  std::optional<fs::path> file = fs::is_directory(path, ignored) ? LibraryIn(kind, path) : path;
  if (file && fs::exists(*file, ignored)) return RuntimeLibrary{&kind, fs::absolute(*file), by};
  return Error{fmt::format("there is no {} at '{}', which {} names", kind.title, path, by),
               fmt::format("point it at {}, or drop it and {}", kind.library, kind.remedy)};
}

}  // namespace

const RuntimeKind& RuntimeFor(ModelFormat format) {
  static constexpr std::array kKinds = {
      RuntimeKind{"ONNX Runtime", "opline-onnxruntime", "libonnxruntime.so", "ORT_DYLIB_PATH",
                  nullptr, "onnxruntime", "'pip install onnxruntime'"},
      RuntimeKind{"LiteRT", "opline-litert", "libLiteRt.so", nullptr, nullptr, "ai_edge_litert",
                  "'pip install ai-edge-litert'"},
      RuntimeKind{"llama.cpp", "opline-llama", "libllama.so", "LLAMA_CPP_LIB_PATH", "llama-bench",
                  "llama_cpp", "install llama.cpp with shared libraries"},
  };
  return kKinds[static_cast<std::size_t>(format)];
}

Result<RuntimeLibrary> FindRuntime(const RuntimeKind& kind, const std::string& given) {
  if (!given.empty()) return Named(kind, given, "--runtime-lib");
  const char* named = kind.variable != nullptr ? std::getenv(kind.variable) : nullptr;
  if (named != nullptr && *named != '\0') return Named(kind, named, kind.variable);
  if (const auto file = LibraryBesideProgram(kind))
    return RuntimeLibrary{&kind, *file, fmt::format("the {} on PATH", kind.program)};
  if (const auto package = OutputOf({"python3", "-c", kLocateWheel, kind.package})) {
    if (const auto file = LibraryIn(kind, *package))
      return RuntimeLibrary{&kind, *file, "the python3 on PATH"};
  }
  // A wheel's extras lie beside it, whether or not its environment has been activated.
  if (const auto file = LibraryIn(kind, Prefix().parent_path() / kind.package))
    return RuntimeLibrary{&kind, *file, "the packages beside opline's"};
  return RuntimeLibrary{&kind, kind.library, "the system's loader", true};
}

Error RuntimeNotFound(const RuntimeKind& kind) {
  std::string places;
  if (kind.variable != nullptr) places += fmt::format("in {}, ", kind.variable);
  if (kind.program != nullptr) places += fmt::format("beside a {} on PATH, ", kind.program);
  return {fmt::format("{} was not found: not {}in the packages of the python3 on PATH, or by the "
                      "system's loader",
                      kind.title, places),
          fmt::format("activate the environment that has it, {}, or name {} with --runtime-lib",
                      kind.remedy, kind.library),
          Fault::kRuntime};
}

Result<std::string> FindHelper(const std::string& name) {
  std::error_code error;
  const fs::path helper = Prefix() / "libexec" / "opline" / name;
  if (fs::exists(helper, error)) return helper.string();
  return Error{fmt::format("'{}' is missing", helper.string()),
               "keep opline's bin, lib and libexec directories together", Fault::kRuntime};
}

}  // namespace opline
