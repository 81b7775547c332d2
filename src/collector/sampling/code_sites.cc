#include "collector/sampling/code_sites.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "collector/sampling/code_kinds.h"
#include "collector/sampling/function_names.h"

namespace opline::sampling {
namespace {

// Another build may have taken its place while the program ran.
bool IsStillThere(const CodeSites::Place& place) {
  struct stat status {};
  return stat(place.file.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         status.st_ino == place.inode;
}

CodeKind KindInProcess(pid_t process, std::uint64_t begin, std::uint64_t address,
                       std::uint64_t end) {
  begin = std::max(begin, address - std::min<std::uint64_t>(address, kLongestLoop));
  std::vector<std::uint8_t> code(std::min(end, address + kLongestLoop) - begin);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process.
  const iovec ours{code.data(), code.size()}, theirs{reinterpret_cast<void*>(begin), code.size()};
  const ssize_t size = process_vm_readv(process, &ours, 1, &theirs, 1, 0);
  if (size <= static_cast<ssize_t>(address - begin)) return CodeKind::kUnknown;
  return KindOfCode(std::span(code).first(size), address - begin);
}

}  // namespace

std::uint32_t CodeSites::Find(const Place& place, std::uint64_t offset, CodeKind kind) {
  // A program may generate code without end. Past this, places of one kind share a site.
  constexpr std::uint32_t kMostSites = 1 << 17;
  const bool is_full = count_ >= kMostSites;
  const auto [entry, is_new] =
      ids_[is_full ? Place() : place].try_emplace({is_full ? 0 : offset, kind}, count_);
  if (is_new) new_.push_back({count_++, static_cast<std::uint32_t>(kind)});
  return entry->second;
}

std::vector<format::CodeSiteInfo> CodeSites::Named() const {
  std::vector<format::CodeSiteInfo> named;
  for (const auto& [place, sites] : ids_) {
    FunctionNames names;
    if (place.process != 0) names = FunctionNames::OfGeneratedCode(place.process);
    if (IsStillThere(place)) names = FunctionNames::OfLibrary(place.file);
    for (const auto& [key, id] : sites) {
      if (std::string name = names.At(key.first); !name.empty())
        named.push_back({id, static_cast<std::uint32_t>(key.second), std::move(name)});
    }
  }
  return named;
}

void ProcessCode::ReadRegions() {
  regions_.clear();
  std::ifstream maps(fmt::format("/proc/{}/maps", process_));
  for (std::string line; std::getline(maps, line);) {
    if (const std::size_t rights = line.find(' ');
        rights == std::string::npos || line.compare(rights + 3, 1, "x") != 0)
      continue;
    std::istringstream fields(line);
    Region region{};
    std::uint64_t end = 0;
    std::string skipped;
    fields >> std::hex >> region.begin;
    fields.ignore() >> end >> skipped >> region.offset >> skipped >> std::dec >> region.place.inode;
    std::getline(fields >> std::ws, region.place.file);
    if (region.place.inode == 0 || region.place.file.starts_with("/memfd:"))
      region = {region.begin, region.begin, {.process = process_}};
    regions_[end] = std::move(region);
  }
}

const ProcessCode::Region* ProcessCode::RegionAt(std::uint64_t address, std::uint64_t& end) {
  const auto found = regions_.upper_bound(address);
  if (found == regions_.end() || found->second.begin > address) return nullptr;
  end = found->first;
  return &found->second;
}

std::uint32_t ProcessCode::SiteAt(std::uint64_t address) {
  // Other code may come to lie where a library or a generated kernel was.
  constexpr Nanos kRemembersFor = std::chrono::seconds(10);
  if (const Nanos now = MonotonicNow(); now >= forget_at_) {
    forget_at_ = now + kRemembersFor;
    by_address_.clear(), regions_.clear();
  }
  const auto [entry, is_new] = by_address_.try_emplace(address);
  if (!is_new) return entry->second;
  std::uint64_t end = 0;
  if (RegionAt(address, end) == nullptr) ReadRegions();
  const Region* region = RegionAt(address, end);
  if (region == nullptr) return entry->second = sites_.Find({}, 0, CodeKind::kUnknown);
  return entry->second = sites_.Find(region->place, address - region->begin + region->offset,
                                     KindInProcess(process_, region->begin, address, end));
}

}  // namespace opline::sampling
