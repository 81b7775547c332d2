#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/code_kind.h"
#include "base/units.h"
#include "format/descriptions.h"

namespace opline::sampling {

// The places at which samples have fallen, in all processes.
class CodeSites {
 public:
  // A file and an offset in it, or for generated code a process and an address.
  struct Place {
    std::string file;
    std::uint64_t inode = 0;
    pid_t process = 0;
    auto operator<=>(const Place&) const =
        default;  // NOLINT(modernize-use-nullptr): a false alarm.
  };

  std::uint32_t Find(const Place& place, std::uint64_t offset, CodeKind kind);
  // Those that are new since the last call, without their functions.
  std::vector<format::CodeSiteInfo> TakeNew() { return std::exchange(new_, {}); }
  // Those that have a function. It reads symbols, which can take a second.
  std::vector<format::CodeSiteInfo> Named() const;

 private:
  std::map<Place, std::map<std::pair<std::uint64_t, CodeKind>, std::uint32_t>> ids_;
  std::uint32_t count_ = 0;
  std::vector<format::CodeSiteInfo> new_;
};

// Finds out what lies at an address of one process, while that is alive.
class ProcessCode {
 public:
  ProcessCode(pid_t process, CodeSites& sites) : process_(process), sites_(sites) {}

  std::uint32_t SiteAt(std::uint64_t address);

 private:
  struct Region {
    std::uint64_t begin;
    std::uint64_t offset;
    CodeSites::Place place;
  };

  void ReadRegions();
  const Region* RegionAt(std::uint64_t address, std::uint64_t& end);

  pid_t process_;
  CodeSites& sites_;
  std::map<std::uint64_t, Region> regions_;  // Of code, by their ends.
  std::unordered_map<std::uint64_t, std::uint32_t> by_address_;
  Nanos forget_at_{};
};

}  // namespace opline::sampling
