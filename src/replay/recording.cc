#include "replay/recording.h"

#include <fmt/core.h>

#include <map>

#include "base/proto.h"
#include "base/strings.h"
#include "format/events.h"
#include "format/reader.h"
#include "profile/stored.h"
#include "profile/timeline_builder.h"
#include "replay/catalog.h"
#include "replay/detail_reader.h"

namespace opline {
namespace {

using format::EventKind;

Run::Mark RunMark(std::uint32_t detail) {
  if ((detail & format::kRunSetup) != 0) return Run::Mark::kSetup;
  return (detail & format::kRunWarmup) != 0 ? Run::Mark::kWarmup : Run::Mark::kNone;
}

class RecordingReader {
 public:
  explicit RecordingReader(const ReplayOptions& options) : options_(options) {}

  Result<Profile> Read(ByteStream& input) && {
    OPLINE_LET(damage, format::ReadChunks(input, [&](const format::Chunk& chunk) { Add(chunk); }));
    if (!converted_.empty()) return ReadConverted(damage);
    catalog_.Finish();
    profile_.marks_warmup = profile_.properties.contains("warmup");
    for (const char* cut : {"keep_last_ms", "delay_ms", "duration_ms"})
      profile_.is_excerpt = profile_.is_excerpt || profile_.properties.contains(cut);
    for (auto& [source, client] : armnn_clients_) {
      client.reader->FinishPackets(
          timeline_.AddLane(source),
          damage.cut_off || client.is_broken || profile_.properties.contains("stopped_early"),
          armnn_clients_.size() > 1);
    }
    const TimelineBuilder::Leftovers left = timeline_.Finish();
    ExplainLeftovers(left, details_.Finish(), damage);
    catalog_.PlaceLooseWork();
    ExplainDamage(damage);
    return std::move(profile_);
  }

 private:
  struct Stream : DetailReader::Stream {
    void Gap() {
      lane->Gap();
      Interrupt(true);
      arguments.Take();
    }

    std::uint32_t next_sequence = 0;

    format::Arguments arguments;
  };

  struct ArmNnClient {
    std::unique_ptr<PacketReader> reader;
    bool is_broken = false;
  };

  // Its pieces mean nothing alone, but the file that it was made from is still there.
  Result<Profile> ReadConverted(const format::Damage& damage) const {
    std::optional<Profile> profile =
        damage.cut_off || damage.lost_chunks > 0 ? std::nullopt : DecodeProfile(converted_);
    if (profile) return std::move(*profile);
    return Error{"it is a converted profile, and is cut off or damaged", "copy or export it again"};
  }

  void Add(const format::Chunk& chunk) {
    if (chunk.kind == format::ChunkKind::kProfilePiece) {
      if (converted_.size() <= INT32_MAX) converted_ += chunk.payload;
    } else if (chunk.kind == format::ChunkKind::kDescriptions) {
      auto descriptions = proto::Decode<format::Descriptions>(chunk.payload);
      if (descriptions) catalog_.Add(chunk.source, chunk.serial, std::move(*descriptions));
      if (!descriptions) ++malformed_;
    } else if (chunk.kind == format::ChunkKind::kEvents) {
      const auto block = format::DecodeEvents(chunk.payload);
      if (block) AddEvents(chunk.source, *block);
      if (!block) ++malformed_;
    } else if (chunk.kind == format::ChunkKind::kArmNnPackets) {
      ArmNnClient& client = armnn_clients_[chunk.source];
      if (!client.reader) client.reader = options_.make_packet_reader(profile_);
      const Status added = client.is_broken ? Status() : client.reader->AddPackets(chunk.payload);
      if (!added) profile_.NoteLoss(added.error().what);
      if (!added) client.is_broken = true;
    }
  }

  void AddEvents(format::SourceId source, const format::EventBlock& block) {
    Stream& stream = streams_[{source, block.stream}];
    if (stream.lane == nullptr) stream.lane = &timeline_.AddLane(source);
    stream.source = source;
    // Reported runs stand alone, and a period may have left some out.
    const bool follows = std::exchange(stream.next_sequence, block.sequence + 1) == block.sequence;
    if (!follows && block.stream != format::kReportedStream) stream.Gap();
    SetThread(stream, block.thread);
    dropped_ += block.dropped;
    for (const format::Event& event : block.events) {
      if (!stream.arguments.Collect(event)) AddEvent(stream, event, stream.arguments.Take());
    }
  }

  void SetThread(Stream& stream, std::uint32_t thread) {
    stream.lane->SetThread(thread);
    if (std::exchange(stream.thread, thread) == thread) return;
    unpaired_ += std::exchange(stream.scopes, {}).size() + std::exchange(stream.kernels, {}).size();
    stream.waits.clear();
  }

  void AddEvent(Stream& stream, const format::Event& event,
                const format::Arguments::Values& arguments) {
    TimelineBuilder::Lane& lane = *stream.lane;
    const format::SourceId source = stream.source;
    const Nanos time(event.time_ns);
    switch (event.kind()) {
      case EventKind::kStepBegin:
        return lane.BeginStep(time, catalog_.FindStep(source, event.id));
      case EventKind::kStepEnd:
        return lane.EndStep(time, catalog_.FindStep(source, event.id));
      case EventKind::kStepNext:
        return lane.NextStep(time, catalog_.FindStep(source, event.id));
      case EventKind::kRunBegin: {
        const NameId phase = catalog_.FindName(source, static_cast<std::uint32_t>(arguments[0]));
        const RunId run = lane.BeginRun(time, catalog_.FindModel(source, event.id), phase,
                                        RunMark(event.detail()));
        profile_.runs[run].slowed = (event.detail() & format::kRunSlowed) != 0;
        return;
      }
      case EventKind::kRunEnd:
        return lane.EndRun(time, catalog_.FindModel(source, event.id), event.detail() != 0);
      case EventKind::kThread:
        return SetThread(stream, event.id);
      case EventKind::kGap:
        details_.NoteBlindSpot(source, time);
        return stream.Gap();
      case EventKind::kResume:
        lane.Resume(event.detail() != 0);
        if (event.detail() != 0) details_.NoteBlindSpot(source, time);
        return stream.Interrupt(event.detail() != 0);
      default:
        return details_.Add(stream, event, arguments);
    }
  }

  void ExplainLeftovers(const TimelineBuilder::Leftovers& left,
                        const DetailReader::Leftovers& details, const format::Damage& damage) {
    const auto note = [&](std::size_t count, std::string_view noun, std::string_view text) {
      if (count > 0) profile_.NoteLoss(fmt::format("{} {}", Count(count, noun), text));
    };
    note(dropped_, "event",
         "dropped because a ring was full; set OPLINE_RING_EVENTS to a larger number");
    // A recording of the last seconds starts in the middle of things by design.
    const bool is_window = profile_.properties.contains("keep_last_ms");
    if (is_window) profile_.has_blind_spots = true;
    if (!is_window || dropped_ > 0) note(left.runs_with_gaps, "run", "left out for missing events");
    if (!profile_.is_excerpt)
      note(details.unknown_keys, "span", "ended with a key that was not open");
    const bool ends_early = profile_.properties.contains("duration_ms");
    if (!ends_early)
      note(details.unbalanced_keys, "span",
           "began and did not end, or its key was used again first");
    note(left.tangled_runs, "run",
         "left out, as steps on other threads may belong to any of those that overlap");
    if (left.failed_runs > 0)
      profile_.warnings.push_back(Count(left.failed_runs, "failed run") + " left out");
    note(details.kernels.unreported, "device kernel",
         "left out for having failed, or not been seen to finish when the recording ended");
    note(details.kernels.backward, "device kernel", "left out for ending before beginning");
    note(unpaired_ + left.unpaired + details.unpaired, "event",
         "left out: a begin without its end, or the reverse");
    // Where the file stops early, it says nothing of where the program stopped.
    if (damage.cut_off || damage.lost_chunks > 0 || ends_early) return;
    profile_.open_steps = left.open_steps;
    if (!left.open_steps.empty()) profile_.complete = false;
    note(left.open_runs, "unfinished run", "left out");
    std::size_t unfinished = 0;
    for (const auto& [key, stream] : streams_)
      unfinished += stream.scopes.size() + stream.kernels.size();
    note(unfinished, "unfinished scope", "left out");
  }

  void ExplainDamage(const format::Damage& damage) {
    if (damage.cut_off) profile_.NoteLoss("the recording is cut off: only whole runs are reported");
    if (const std::size_t lost = damage.lost_chunks + malformed_; lost > 0) {
      profile_.NoteLoss("the recording is damaged: " + Count(lost, "chunk") + " could not be read");
    } else if (damage.bad_spots > 0) {
      profile_.warnings.emplace_back("the recording is damaged, but nothing in it was lost");
    }
  }

  ReplayOptions options_;
  Profile profile_;
  Catalog catalog_{profile_};
  TimelineBuilder timeline_{profile_};
  DetailReader details_{profile_, catalog_, timeline_};
  std::size_t unpaired_ = 0;
  std::map<std::pair<format::SourceId, std::uint32_t>, Stream> streams_;
  std::map<format::SourceId, ArmNnClient> armnn_clients_;
  std::uint64_t dropped_ = 0;
  std::size_t malformed_ = 0;
  std::string converted_;
};

}  // namespace

Result<Profile> ReadRecording(ByteStream& input, const ReplayOptions& options) {
  return RecordingReader(options).Read(input);
}

}  // namespace opline
