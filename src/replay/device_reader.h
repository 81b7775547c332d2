#pragma once

#include <deque>
#include <map>
#include <unordered_set>

#include "format/events.h"
#include "replay/catalog.h"
#include "replay/origins.h"

namespace opline {

// Reads the kernels of devices, and moves them from each device's clock to the host's.
class DeviceReader {
 public:
  struct Leftovers {
    std::size_t backward = 0;    // They end before they begin.
    std::size_t unreported = 0;  // They were launched, and nothing more was heard.
  };

  DeviceReader(Profile& profile, Catalog& catalog) : profile_(profile), catalog_(catalog) {}

  void ExpectLaunch(format::SourceId source, std::uint32_t token);
  void AddKernel(format::SourceId source, const format::Event& event,
                 const format::Arguments::Values& arguments);
  void AddClockReading(format::SourceId source, const format::Event& event,
                       std::uint64_t device_time);
  Leftovers Finish(const Origins& origins, const TimelineBuilder& timeline);

 private:
  void DropKernelsLaunchedUnseen(const Origins& origins);
  void ReadClocksFromLaunches(const Origins& origins);

  Profile& profile_;
  Catalog& catalog_;
  Leftovers leftovers_;
  std::deque<Origin> kernel_origins_;  // One for each of the profile's kernels.
  std::unordered_set<std::uint64_t> expected_;
  std::unordered_set<std::uint64_t> reported_;
  std::map<NameId, std::map<Nanos, Nanos>> host_time_by_device_time_;
};

}  // namespace opline
