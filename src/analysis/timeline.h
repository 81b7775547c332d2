#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/pass.h"

namespace opline {

// Something that took time, on a track.
struct Slice {
  enum class Kind : std::uint8_t { kRun, kScope, kStep, kJob, kKernel };

  Nanos end() const { return begin + duration; }

  Kind kind{};
  std::uint32_t depth = 0;
  Nanos begin{};
  Nanos duration{};
  Place place;
  NameId name = kNoName;  // Of a scope, a job or a kernel.
  // Arrows from a step to the kernels that it launched. They are numbered from 1.
  std::uint32_t flows = 0;
  std::uint64_t first_flow = 0;
  std::shared_ptr<const DeviceKernel> kernel{};
};

// Two slices are either apart, or one is inside the other. The outer one comes first.
struct Track {
  std::size_t number;  // From 0, in order of first appearance.
  std::size_t rank;    // Tracks are shown by this, then by number.
  std::string name;
  std::vector<Slice> slices;
};

struct Timeline {
  std::vector<Track> tracks;  // None is empty.
  Nanos begin{};
  Nanos end{};
  std::size_t left_out = 0;  // The shortest slices, over the limit.
};

// Lays the events that it is given out on tracks, all at once or a part at a time.
class TimelineLayout final : public Accumulator {
 public:
  TimelineLayout(const Profile& profile, const Census& census, std::size_t most_slices = SIZE_MAX)
      : profile_(profile), census_(census), most_slices_(most_slices) {}

  void AddRun(RunId id);
  void AddExecutions(std::span<const Execution> executions, std::uint32_t run) override;
  void AddKernel(const DeviceKernel& kernel, std::uint32_t run) override;
  void AddJob(const Job& job, std::uint32_t run) override;
  void AddScopeSpan(const ScopeSpan& span, std::uint32_t run) override;
  void FinishRun(RunId id, std::uint32_t run) override;

  std::size_t size() const { return size_; }
  // Of all that it has been given. Empty if that is nothing.
  std::optional<std::pair<Nanos, Nanos>> extent() const;
  // Later parts add to the tracks of earlier ones. A slice may then enclose some that came before.
  Timeline TakeAll() { return TakeUpTo(Nanos::max()); }
  // The later half stays, as what is still to come may have to go among it.
  Timeline TakeEarlierHalf();

 private:
  // In the order in which tracks are shown.
  struct TrackKey {
    Slice::Kind kind;
    std::uint32_t thread = 0;
    NameId device = kNoName;
    NameId queue = kNoName;
    bool is_laid_out = false;  // Only its durations are known.

    bool operator<(const TrackKey& other) const {
      return std::tie(kind, thread, device, queue, is_laid_out) <
             std::tie(other.kind, other.thread, other.device, other.queue, other.is_laid_out);
    }
  };
  // What does not fit on a key's first track spills over to further ones.
  struct TrackGroup {
    std::vector<Slice> waiting;
    std::vector<std::size_t> numbers;  // Of its tracks.
    std::vector<Nanos> open_ends;      // On the first, if slices nest there.
    std::vector<Nanos> busy_until;     // On each of the others.
    Nanos taken_until = Nanos::min();
  };

  void Add(const TrackKey& key, Slice slice);
  void KeepLongest();
  void AddFlows(Nanos until);
  Timeline TakeUpTo(Nanos until);
  void Lay(const TrackKey& key, TrackGroup& group, std::vector<Slice> slices, Timeline& timeline);
  std::string NameOf(const TrackKey& key) const;

  const Profile& profile_;
  const Census& census_;
  std::size_t most_slices_;
  std::map<TrackKey, TrackGroup> groups_;
  std::size_t size_ = 0;
  std::size_t tracks_ = 0;
  std::uint64_t flows_ = 0;
  Nanos begin_ = Nanos::max();
  Nanos end_ = Nanos::min();
  Nanos too_short_ = Nanos::min();
  std::size_t left_out_ = 0;
  std::optional<Nanos> steps_taken_until_;
  std::map<std::tuple<RunId, NameId, NameId>, Nanos> laid_out_;  // By run, device and queue.
};

}  // namespace opline
