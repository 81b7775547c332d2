#include "driver/find_library.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "base/strings.h"
#include "collector/child.h"
#include "collector/installation.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

// It imports nothing from the package or the current directory.
constexpr const char* kLocateWheel =
    "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; "
    "sys.stdout.write(u.find_spec(sys.argv[1]).submodule_search_locations[0])";

std::optional<fs::path> LibraryIn(const LibrarySearch& search, const fs::path& directory) {
  std::error_code ignored;
  for (const fs::path& place : {directory, directory / search.subfolder, directory / "lib"}) {
    std::optional<fs::path> best;
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (!entry.path().filename().string().starts_with(search.file)) continue;
      if (!best || entry.path() < *best) best = entry.path();
    }
    if (best) return best;
  }
  return std::nullopt;
}

std::optional<fs::path> LibraryBesideProgram(const LibrarySearch& search) {
  const char* search_path = std::getenv("PATH");
  if (search.program == nullptr || search_path == nullptr) return std::nullopt;
  for (const std::string_view directory : Split(search_path, ":")) {
    std::error_code error;
    const fs::path home = fs::canonical(fs::path(directory) / search.program, error).parent_path();
    if (error || !fs::path(directory).is_absolute()) continue;
    const std::optional<fs::path> beside = LibraryIn(search, home);
    return beside ? beside : LibraryIn(search, home.parent_path());
  }
  return std::nullopt;
}

Result<RuntimeLibrary> Named(const RuntimeInfo& runtime, const std::string& path,
                             const std::string& by) {
  const LibrarySearch& search = runtime.run->library;
  std::error_code ignored;
  std::optional<fs::path> file = fs::is_directory(path, ignored) ? LibraryIn(search, path) : path;
  if (file && fs::exists(*file, ignored)) return RuntimeLibrary{&runtime, fs::absolute(*file), by};
  return Error{
      fmt::format("there is no {} at '{}', which {} names", runtime.title, path, by),
      fmt::format("point it at {}, or drop it and {}", search.file, search.how_to_install)};
}

}  // namespace

Result<RuntimeLibrary> FindLibrary(const RuntimeInfo& runtime, const std::string& given,
                                   std::string_view option_prefix) {
  const LibrarySearch& search = runtime.run->library;
  if (!given.empty()) return Named(runtime, given, fmt::format("{}runtime-lib", option_prefix));
  const char* named = search.variable != nullptr ? std::getenv(search.variable) : nullptr;
  if (named != nullptr && *named != '\0') return Named(runtime, named, search.variable);
  if (const auto file = LibraryBesideProgram(search))
    return RuntimeLibrary{&runtime, *file, fmt::format("the {} on PATH", search.program)};
  const RuntimeLibrary guess{&runtime, search.file, "the system's loader", true};
  if (search.package == nullptr) return guess;
  if (const auto package = OutputOf({"python3", "-c", kLocateWheel, search.package})) {
    if (const auto file = LibraryIn(search, *package))
      return RuntimeLibrary{&runtime, *file, "the python3 on PATH"};
  }
  // A wheel's extras lie beside it, whether or not its environment has been activated.
  if (const auto file = LibraryIn(search, InstallationPrefix().parent_path() / search.package))
    return RuntimeLibrary{&runtime, *file, "the packages beside opline's"};
  return guess;
}

Error LibraryNotFound(const RuntimeInfo& runtime) {
  const LibrarySearch& search = runtime.run->library;
  std::string places;
  if (search.variable != nullptr) places += fmt::format("in {}, ", search.variable);
  if (search.program != nullptr) places += fmt::format("beside a {} on PATH, ", search.program);
  if (search.package != nullptr) places += "in the packages of the python3 on PATH, ";
  return {fmt::format("{} was not found: not {}{}by the system's loader", runtime.title, places,
                      places.empty() ? "" : "or "),
          fmt::format("activate the environment that has it, {}, or name {} with --runtime-lib",
                      search.how_to_install, search.file),
          Fault::kRuntime};
}

}  // namespace opline
