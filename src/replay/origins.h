#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "format/container.h"
#include "profile/timeline_builder.h"

namespace opline {

// Where and when something happened, or the token that will say so.
struct Origin {
  format::SourceId source = 0;
  std::uint32_t thread = 0;
  std::uint32_t token = 0;
  Place place;
  Nanos time{};
};

// Leads from work on any thread to the step that it was done for. That step's events may come later
// in the file, so nothing is resolved until all have been read.
class Origins {
 public:
  Origins(const Profile& profile, const TimelineBuilder& timeline)
      : profile_(profile), timeline_(timeline) {}

  void AddToken(std::uint32_t token, const Origin& origin);
  // What a worker does meanwhile, it does for the step that handed out the job.
  void AddWorker(const Worker& worker, const Origin& job);
  // Null if it was not recorded.
  const Origin* FindToken(format::SourceId source, std::uint32_t token) const;

  // Call it after the timeline's Finish. The result has a token only if that is unknown.
  Origin Resolve(Origin origin) const;

 private:
  struct Stint {
    Nanos end;
    Origin job;
  };

  const Profile& profile_;
  const TimelineBuilder& timeline_;
  std::unordered_map<std::uint64_t, Origin> tokens_;
  std::unordered_map<std::uint64_t, std::map<Nanos, Stint>> stints_;  // By thread, then by begin.
};

}  // namespace opline
