#include "machine/cache.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/strings.h"
#include "collector/output_file.h"
#include "machine/measure.h"
#include "recorder/machine.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

// A home directory may be shared by several machines. Empty without one.
fs::path CacheFile(int threads) {
  std::string key = fmt::format("{}", fmt::join(AllowedProcessors(), ","));
  for (const format::Property& property : recorder::DescribeMachine({})) {
    if (IsOneOf(property.key, {"opline_version", "host", "cpu"})) key += "\n" + property.value;
  }
  const std::string name =
      fmt::format("roof-{:016x}-{}", XXH64(key.data(), key.size(), 0), threads);
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", ".cache"}}) {
    const char* directory = std::getenv(variable);
    if (directory != nullptr && *directory == '/')
      return fs::path(directory) / below / "opline" / name;
  }
  return {};
}

}  // namespace

std::optional<Roof> CachedRoof(int threads) {
  const fs::path path = CacheFile(threads);
  std::error_code error;
  const auto written = fs::last_write_time(path, error);
  if (error || fs::file_time_type::clock::now() - written > std::chrono::weeks(1))
    return std::nullopt;
  Properties properties;
  std::ifstream file(path);
  for (std::string key, value; file >> key >> value;) properties[key] = value;
  return Roof::From(properties);
}

Result<Roof> RenewRoof(int threads) {
  OPLINE_LET(roof, MeasureRoof(threads));
  if (roof.is_disturbed) return roof;
  std::string text;
  for (const auto& [key, value] : roof.ToProperties()) text += fmt::format("{} {}\n", key, value);
  const fs::path path = CacheFile(threads);
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  // Without a cache, it is only measured more often.
  if (Result<OutputFile> file = OutputFile::Create(path.string(), OutputFile::Replaces::kAnyFile);
      file && WriteAll(file->fd(), text) && file->Keep())
    static_cast<void>(file->Finish());
  return roof;
}

}  // namespace opline
