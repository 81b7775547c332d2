#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace opline {

// Something that took time, on a track.
struct Slice {
  // Says which of the profile's lists `source` is a position in. A worker's is that of its job.
  enum class Kind : std::uint8_t { kRun, kScope, kStep, kJob, kKernel };

  Kind kind{};
  std::uint32_t depth = 0;
  std::size_t source = 0;
  Nanos begin{};
  Nanos duration{};

  Nanos end() const { return begin + duration; }
};

// Two slices are either apart, or one is inside the other. The outer one comes first.
struct Track {
  std::string name;
  std::vector<Slice> slices;
};

struct SliceAt {
  std::size_t track;
  std::size_t slice;
};

// From a step to a kernel that it launched.
struct Flow {
  SliceAt from;
  SliceAt to;
};

struct Timeline {
  std::vector<Track> tracks;  // None is empty.
  std::vector<Flow> flows;
  Nanos begin{};
  Nanos end{};
  std::size_t left_out = 0;  // The shortest slices, over the limit.
};

// Which timeline, if any, has what happened at a place.
using TimelineOfPlace = std::function<std::optional<std::size_t>(const Place&, Slice::Kind)>;

std::vector<Timeline> BuildTimelines(const Profile& profile, std::size_t count,
                                     const TimelineOfPlace& timeline_of,
                                     std::size_t most_slices = SIZE_MAX);

Place PlaceOf(const Profile& profile, const Slice& slice);

}  // namespace opline
