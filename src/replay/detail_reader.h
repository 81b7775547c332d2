#pragma once

#include <map>
#include <set>

#include <vector>

#include "format/events.h"
#include "profile/timeline_builder.h"
#include "replay/catalog.h"
#include "replay/device_reader.h"
#include "replay/job_reader.h"
#include "replay/origins.h"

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
    std::uint32_t thread = 0;
    TimelineBuilder::Lane* lane = nullptr;
    std::vector<OpenScope> scopes;
    std::vector<OpenKernel> kernels;
    std::vector<StepId> waits;
    std::optional<std::size_t> last_job;
    bool interrupted = false;
  };

  struct Leftovers {
    std::size_t unpaired = 0;
    std::size_t unbalanced_keys = 0;
    std::size_t unknown_keys = 0;
    DeviceReader::Leftovers kernels;
  };

  DetailReader(Profile& profile, Catalog& catalog, const TimelineBuilder& timeline)
      : profile_(profile), catalog_(catalog), timeline_(timeline) {}

  void Add(Stream& stream, const format::Event& event, const format::Arguments::Values& arguments);
  void NoteBlindSpot(format::SourceId source, Nanos time) {
    profile_.has_blind_spots = true;
    blind_spots_.emplace(source, time);
  }
  // Call it after the timeline's own Finish.
  Leftovers Finish();

 private:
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
  void BeginWait(Stream& stream, const format::Event& event);
  void EndWait(Stream& stream, const format::Event& event);
  void AddJob(Stream& stream, const format::Event& event,
              const format::Arguments::Values& arguments);
  void AddWorker(const Stream& stream, const format::Event& event,
                 const format::Arguments::Values& arguments);
  void AddSample(const Stream& stream, const format::Event& event,
                 const format::Arguments::Values& arguments);
  void PairKeys();

  Profile& profile_;
  Catalog& catalog_;
  const TimelineBuilder& timeline_;
  Origins origins_{profile_, timeline_};
  DeviceReader devices_{profile_, catalog_};
  JobReader jobs_{profile_, origins_};
  Leftovers leftovers_;
  std::map<std::pair<std::optional<ScopeId>, NameId>, ScopeId> scopes_;

  std::vector<KeyEvent> key_events_;
  std::set<std::pair<format::SourceId, Nanos>> blind_spots_;
  // One for each of the profile's memory events, and for the samples that need one.
  std::deque<Origin> memory_origins_;
  std::deque<std::pair<std::size_t, Origin>> sample_origins_;
};

}  // namespace opline
