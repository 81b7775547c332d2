#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "format/events.h"
#include "importers/opline/catalog.h"
#include "profile/timeline_builder.h"

namespace opline {

// Reads the events other than runs and steps. Many refer to another thread's events, which may come
// later in the file, so they are tied together at the end.
class DetailReader {
 public:
  // What one stream has open.
  struct Stream {
    struct OpenScope {
      ScopeId scope;
      std::uint32_t id;
      Nanos begin;
      Nanos nested{};
    };
    struct OpenKernel {
      std::uint32_t id;
      std::uint32_t token;
      Nanos begin;
    };

    // `forget` if events are missing, rather than just the beginnings of what is open.
    void Interrupt(bool forget);

    format::SourceId source = 0;
    TimelineBuilder::Lane* lane = nullptr;
    std::vector<OpenScope> scopes;
    std::vector<OpenKernel> kernels;
    bool interrupted = false;
  };

  struct Leftovers {
    std::size_t unpaired = 0;
    std::size_t unbalanced_keys = 0;
    std::size_t unknown_keys = 0;
    std::size_t backward_kernels = 0;
  };

  DetailReader(Profile& profile, Catalog& catalog) : profile_(profile), catalog_(catalog) {}

  void Add(Stream& stream, const format::Event& event, const format::Arguments::Values& arguments);
  void NoteBlindSpot(format::SourceId source, Nanos time) {
    profile_.has_blind_spots = true;
    blind_spots_.emplace(source, time);
  }
  // Call it after the timeline's own Finish.
  Leftovers Finish(const TimelineBuilder& timeline);

 private:
  // Where and when something happened, or the token that will say so.
  struct Origin {
    format::SourceId source;
    std::uint32_t token;
    Place place;
    Nanos time;
  };
  struct KeyEvent {
    format::SourceId source;
    std::uint64_t key;
    Nanos time;
    std::optional<NameId> name;  // Empty for an end.
    RunId run;
  };

  static Origin OriginOf(const Stream& stream, Nanos time, std::uint64_t token = 0);
  ScopeId FindScope(std::optional<ScopeId> parent, NameId name);
  void BeginScope(Stream& stream, const format::Event& event);
  void EndScope(Stream& stream, const format::Event& event);
  void EndKernel(Stream& stream, const format::Event& event);
  void AddDeviceKernel(const Stream& stream, const format::Event& event,
                       const format::Arguments::Values& arguments);
  void AddSample(const Stream& stream, const format::Event& event,
                 const format::Arguments::Values& arguments);
  Place Resolve(Origin origin, const TimelineBuilder& timeline) const;
  void AlignDeviceKernels();
  void PairKeys();

  Profile& profile_;
  Catalog& catalog_;
  Leftovers leftovers_;
  std::map<std::pair<std::optional<ScopeId>, NameId>, ScopeId> scopes_;
  std::unordered_map<std::uint64_t, Origin> tokens_;
  std::vector<KeyEvent> key_events_;
  std::set<std::pair<format::SourceId, Nanos>> blind_spots_;
  // One for each of the profile's kernels and memory events, and for the samples that need one.
  std::deque<Origin> kernel_origins_;
  std::deque<Origin> memory_origins_;
  std::deque<std::pair<std::size_t, Origin>> sample_origins_;
  std::map<NameId, std::map<Nanos, Nanos>> host_time_by_device_time_;
};

}  // namespace opline
