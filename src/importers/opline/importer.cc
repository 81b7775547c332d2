#include "importers/opline/importer.h"

#include <fmt/core.h>

#include <map>

#include "base/proto.h"
#include "base/strings.h"
#include "format/events.h"
#include "importers/opline/catalog.h"
#include "profile/timeline_builder.h"

namespace opline {
namespace {

using format::EventKind;

Run::Mark RunMark(std::uint32_t detail) {
  if ((detail & format::kRunSetup) != 0) return Run::Mark::kSetup;
  return (detail & format::kRunWarmup) != 0 ? Run::Mark::kWarmup : Run::Mark::kNone;
}

class RecordingReader {
 public:
  Result<Profile> Read(ByteStream& input) && {
    OPLINE_LET(damage, format::ReadChunks(input, [&](const format::Chunk& chunk) { Add(chunk); }));
    catalog_.Finish();
    profile_.marks_warmup = profile_.properties.contains("warmup");
    ExplainLeftovers(timeline_.Finish(), damage);
    ExplainDamage(damage);
    return std::move(profile_);
  }

 private:
  struct Stream {
    TimelineBuilder::Lane* lane = nullptr;
    std::uint32_t next_sequence = 0;
  };

  void Add(const format::Chunk& chunk) {
    if (chunk.kind == format::ChunkKind::kDescriptions) {
      auto descriptions = proto::Decode<format::Descriptions>(chunk.payload);
      if (descriptions) catalog_.Add(chunk.source, chunk.serial, std::move(*descriptions));
      if (!descriptions) ++malformed_;
    } else if (chunk.kind == format::ChunkKind::kEvents) {
      const auto block = format::DecodeEvents(chunk.payload);
      if (block) AddEvents(chunk.source, *block);
      if (!block) ++malformed_;
    }
  }

  void AddEvents(format::SourceId source, const format::EventBlock& block) {
    Stream& stream = streams_[{source, block.stream}];
    if (stream.lane == nullptr) stream.lane = &timeline_.AddLane(source);
    TimelineBuilder::Lane& lane = *stream.lane;
    if (std::exchange(stream.next_sequence, block.sequence + 1) != block.sequence) lane.Gap();
    lane.SetThread(block.thread);
    dropped_ += block.dropped;
    for (const format::Event& event : block.events) {
      const Nanos time(event.time_ns);
      switch (event.kind()) {
        case EventKind::kStepBegin:
          lane.BeginStep(time, catalog_.FindStep(source, event.id));
          break;
        case EventKind::kStepEnd:
          lane.EndStep(time, catalog_.FindStep(source, event.id));
          break;
        case EventKind::kStepNext:
          lane.NextStep(time, catalog_.FindStep(source, event.id));
          break;
        case EventKind::kRunBegin:
          lane.BeginRun(time, catalog_.FindModel(source, event.id),
                        catalog_.FindPhase(source, event.detail() >> format::kRunFlagBits),
                        RunMark(event.detail()));
          break;
        case EventKind::kRunEnd:
          lane.EndRun(time, catalog_.FindModel(source, event.id));
          break;
        case EventKind::kThread:
          lane.SetThread(event.id);
          break;
        case EventKind::kGap:
          lane.Gap();
          break;
        default:
          break;  // From a later version.
      }
    }
  }

  void ExplainLeftovers(const TimelineBuilder::Leftovers& left, const format::Damage& damage) {
    if (dropped_ > 0) {
      profile_.NoteLoss(fmt::format(
          "{} dropped because a ring was full; set OPLINE_RING_EVENTS to a larger number",
          Count(dropped_, "event")));
    }
    if (left.runs_with_gaps > 0) {
      profile_.NoteLoss(Count(left.runs_with_gaps, "run") + " left out for missing events");
    }
    if (left.unpaired > 0) {
      profile_.NoteLoss(fmt::format("{} left out: a begin without its end, or the reverse",
                                    Count(left.unpaired, "event")));
    }
    // Where the file stops early, it says nothing of where the program stopped.
    if (damage.cut_off || damage.lost_chunks > 0) return;
    profile_.open_steps = left.open_steps;
    if (left.open_runs > 0) {
      profile_.NoteLoss(Count(left.open_runs, "unfinished run") + " left out");
    } else if (!left.open_steps.empty()) {
      profile_.complete = false;
    }
  }

  void ExplainDamage(const format::Damage& damage) {
    if (damage.cut_off) profile_.NoteLoss("the recording is cut off: only whole runs are reported");
    if (const std::size_t lost = damage.lost_chunks + malformed_; lost > 0) {
      profile_.NoteLoss("the recording is damaged: " + Count(lost, "chunk") + " could not be read");
    } else if (damage.bad_spots > 0) {
      profile_.warnings.emplace_back("the recording is damaged, but nothing in it was lost");
    }
  }

  Profile profile_;
  Catalog catalog_{profile_};
  TimelineBuilder timeline_{profile_};
  std::map<std::pair<format::SourceId, std::uint32_t>, Stream> streams_;
  std::uint64_t dropped_ = 0;
  std::size_t malformed_ = 0;
};

}  // namespace

Result<Profile> ReadRecording(ByteStream& input) { return RecordingReader().Read(input); }

}  // namespace opline
