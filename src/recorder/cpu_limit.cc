#include "recorder/cpu_limit.h"

#include <algorithm>
#include <vector>

#include "base/byte_stream.h"
#include "base/strings.h"

namespace opline::recorder {
namespace {

std::vector<std::string> PartsOfFile(const std::filesystem::path& path,
                                     std::string_view separators) {
  Result<ByteStream> file = ByteStream::Open(path);
  if (!file) return {};
  const std::vector<std::string_view> parts = Split(file->Peek(1 << 16), separators);
  return {parts.begin(), parts.end()};
}

// Version 2 has both numbers in one file, and "max" for no quota. Version 1 has -1 for that.
std::optional<double> QuotaOf(const std::filesystem::path& group) {
  std::vector<double> numbers;
  for (const char* file : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
    for (const std::string& word : PartsOfFile(group / file, " \n")) {
      if (!word.empty()) numbers.push_back(ParseNumber<std::int64_t>(word).value_or(-1));
    }
  }
  if (numbers.size() < 2 || numbers[0] <= 0 || numbers[1] <= 0) return std::nullopt;
  return numbers[0] / numbers[1];
}

}  // namespace

std::optional<CpuLimit> CpuLimit::Find(const std::filesystem::path& membership,
                                       const std::filesystem::path& mounts) {
  std::optional<CpuLimit> tightest;
  // "4:cpu,cpuacct:/docker/1f3a" in version 1, and "0::/user.slice" in version 2.
  for (const std::string& line : PartsOfFile(membership, "\n")) {
    const std::vector<std::string_view> fields = Split(line, ":");
    if (fields.size() < 3) continue;
    const std::vector<std::string_view> controllers = Split(fields[1], ",");
    if (!fields[1].empty() && std::ranges::find(controllers, "cpu") == controllers.end()) continue;
    const std::filesystem::path root = fields[1].empty() ? mounts : mounts / "cpu";
    // A container may see its own group as the root, whatever the path says.
    auto below = std::filesystem::path(line.substr(fields[2].data() - line.data())).relative_path();
    for (bool is_root = false; !is_root; below = below.parent_path()) {
      is_root = below.empty();
      const std::optional<double> quota = QuotaOf(root / below);
      if (quota && (!tightest || *quota < tightest->processors)) tightest = {*quota, root / below};
    }
  }
  return tightest;
}

Nanos CpuLimit::Throttled() const {
  for (const std::string& text : PartsOfFile(group / "cpu.stat", "\n")) {
    std::string_view line = text;
    if (RemovePrefix(line, "throttled_usec "))
      return std::chrono::microseconds(ParseNumber<std::int64_t>(line).value_or(0));
    if (RemovePrefix(line, "throttled_time "))
      return Nanos(ParseNumber<std::int64_t>(line).value_or(0));
  }
  return {};
}

}  // namespace opline::recorder
