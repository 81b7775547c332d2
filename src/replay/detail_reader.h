#pragma once

#include <map>
#include <vector>

#include "base/pairing.h"
#include "format/events.h"
#include "replay/device_reader.h"
#include "replay/job_reader.h"
#include "replay/sample_reader.h"

namespace opline::replay {

// What one stream has open.
struct Stream {
  struct OpenScope {
    ScopeId scope{};
    std::uint32_t id = 0;
    Nanos begin{};
    Nanos nested{};
  };
  struct OpenKernel {
    std::uint32_t id = 0;
    std::uint32_t token = 0;
    Nanos begin{};
  };

  // `forget` if events are missing, rather than just the beginnings of what is open.
  void Interrupt(bool forget);

  format::SourceId source = 0;
  std::uint32_t thread = 0;
  std::uint32_t next_sequence = 0;
  Lanes::Lane* lane = nullptr;
  format::Arguments arguments;
  OpenFrames<OpenScope> scopes;
  OpenFrames<OpenKernel> kernels;
  OpenFrames<StepId> waits;
  std::optional<Job> job;  // Its workers are still to come.
  std::uint32_t job_token = 0;
  RunId last_ended = kNoRun;
  bool has_own_runs = false;
  bool may_be_in_unseen_run = false;  // Then its steps are no part of a run that goes on beside it.
};

// Reads the events other than runs and steps.
class DetailReader {
 public:
  struct Leftovers {
    std::size_t unended_keys = 0;
    std::size_t unknown_keys = 0;
    std::size_t items_outside_runs = 0;
    std::size_t backward_kernels = 0;
    std::size_t replays_of_unseen_captures = 0;
    std::size_t unreported_kernels = 0;  // They were launched, and nothing more was heard.
  };

  DetailReader(Reading& reading, Lanes& lanes) : reading_(reading), lanes_(lanes) {}

  void Add(Stream& stream, const format::Event& event, const format::Arguments::Values& arguments);
  // Call it for a stream with a job, before any event that is no worker.
  void FinishJob(Stream& stream);
  void NoteBlindSpot(const Stream& stream);
  Leftovers Finish();

  Origins& origins() { return origins_; }
  JobReader& jobs() { return jobs_; }
  SampleReader& samples() { return samples_; }

 private:
  void AddShapes(const Stream& stream, const format::Event& event,
                 std::span<const std::uint64_t> arguments);
  void AddItems(RunId id, std::uint32_t count, std::uint64_t context);
  struct OpenSpan {
    NameId name;
    RunId run;
    Nanos begin;
    std::uint32_t blind_spots;  // Before it began.
  };
  struct Source {
    static constexpr std::size_t kMostOpenSpans = 1 << 19;

    OpenKeys<OpenSpan> spans{kMostOpenSpans};
    std::uint32_t blind_spots = 0;
  };

  // Inside a kernel, the current step is the one that the kernel works for.
  static std::uint32_t TokenInForce(const Stream& stream, std::uint64_t given = 0);
  Origin OriginOf(const Stream& stream, Nanos time, std::uint32_t token);
  void BeginScope(Stream& stream, const format::Event& event);
  void EndScope(Stream& stream, const format::Event& event);
  void EndSpan(const Stream& stream, Nanos time, std::uint64_t key);
  void EndKernel(Stream& stream, const format::Event& event);
  void BeginWait(Stream& stream, const format::Event& event);
  void AddJob(Stream& stream, const format::Event& event,
              const format::Arguments::Values& arguments);
  void AddWorker(Stream& stream, const format::Event& event,
                 const format::Arguments::Values& arguments);
  void AddCounterValue(const Stream& stream, const format::Event& event,
                       const format::Arguments::Values& arguments);

  Reading& reading_;
  Lanes& lanes_;
  Origins origins_{reading_};
  DeviceReader devices_{reading_, origins_};
  JobReader jobs_{reading_};
  SampleReader samples_{reading_};
  std::map<format::SourceId, Source> sources_;
  Leftovers leftovers_;
};

}  // namespace opline::replay
