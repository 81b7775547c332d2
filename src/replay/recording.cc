#include "replay/recording.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "replay/converted.h"
#include "replay/describe.h"
#include "replay/device_runs.h"
#include "replay/scheduling_reader.h"
#include "replay/survey.h"

namespace opline::replay {
namespace {

class RecordingReader {
 public:
  RecordingReader(RecordedEvents& events, const ChunkIndex& index, const ReplayOptions& options,
                  const std::set<std::uint64_t>& not_pooled)
      : options_(options),
        events_(events),
        index_(index),
        pools_(index.descriptions, not_pooled, options.leading_pid) {}

  Status SurveyAll() {
    DescribeRecording(index_.descriptions, profile_);
    profile_.marks_warmup = profile_.properties.contains("warmup");
    for (const char* cut : {"keep_last_ms", "delay_ms", "duration_ms"})
      profile_.is_excerpt = profile_.is_excerpt || profile_.properties.contains(cut);
    OPLINE_LET(left, SurveyEvents(events_, catalog_, profile_, hindsight_));
    faults_ = std::move(left);
    // Its rings were read one after another, so what such a run did on other threads may be
    // missing.
    if (is_snapshot()) {
      for (Run& run : profile_.runs) run.whole = run.whole && run.end() <= events_.kept_until;
    }
    return {};
  }

  std::set<std::uint64_t> PoolsWithoutRuns() {
    if (pools_.models().empty()) return {};
    IdMap<ModelId, bool> has_runs;
    for (const Run& run : profile_.runs) has_runs[run.model] = true;
    std::set<std::uint64_t> found;
    for (const auto& [step, outside] : profile_.source_census.outside_runs)
      has_runs[profile_.steps[step].model];
    for (const std::uint64_t key : pools_.models()) {
      const ModelId model = catalog_.FindModel(SourceOfKey(key), IdOfKey(key));
      if (const bool* ran = has_runs.Find(model); ran != nullptr && !*ran) found.insert(key);
    }
    return found;
  }

  Result<Profile> Finish() && {
    damage_.lost_chunks += faults_.malformed_blocks;
    Describe(index_.descriptions, pools_, catalog_, profile_);
    AddMeteredRuns(index_.descriptions, profile_);
    OPLINE_TRY(ReadPackets(faults_.lanes));
    ExplainLeftovers(faults_);
    SettleRunsOnDevices(hindsight_, profile_);
    if (profile_.source_census.has_loose_work) EnsureLooseModel(profile_);
    ExplainDamage();
    profile_.source =
        std::make_shared<RecordedSource>(std::move(events_), catalog_, std::move(hindsight_));
    return std::move(profile_);
  }

 private:
  bool is_snapshot() const { return events_.kept_until != Nanos::max(); }

  // A runtime's own protocol is in no order of time, so its events are held.
  Status ReadPackets(Lanes::Leftovers& left) {
    if (index_.packets.empty()) return {};
    format::ChunkRereader file(events_.file);
    TimelineBuilder timeline(profile_);
    std::string payload;
    for (const auto& [source, chunks] : index_.packets) {
      const std::unique_ptr<PacketReader> reader = options_.make_packet_reader(profile_);
      Status added;
      for (auto chunk = chunks.begin(); added && chunk != chunks.end(); ++chunk) {
        OPLINE_TRY(file.Read(*chunk, payload));
        added = reader->AddPackets(payload);
      }
      if (!added) profile_.NoteLoss(added.error().what);
      reader->FinishPackets(
          timeline.AddLane(source),
          damage_.cut_off || !added || profile_.properties.contains("stopped_early"),
          index_.packets.size() > 1);
    }
    const Lanes::Leftovers more = timeline.Finish();
    left.unpaired += more.unpaired;
    left.tangled_runs += more.tangled_runs;
    return {};
  }

  void ExplainLeftovers(const EventFaults& left) {
    const auto note = [&](std::size_t count, std::string_view noun, std::string_view text) {
      if (count > 0) profile_.NoteLoss(fmt::format("{} {}", Count(count, noun), text));
    };
    const Lanes::Leftovers& lanes = left.lanes;
    note(lanes.too_long, "event", "left out for lasting over a year");
    note(left.dropped_events, "event",
         "dropped because a ring was full; set OPLINE_RING_EVENTS to a larger number");
    // A recording of the last seconds starts in the middle of things by design.
    const bool is_window = profile_.properties.contains("keep_last_ms");
    if (is_window) profile_.has_blind_spots = profile_.may_lack_runs = true;
    if (!is_window || left.dropped_events > 0)
      note(lanes.runs_with_gaps, "run", "left out for missing events");
    if (!profile_.is_excerpt) {
      note(left.details.unknown_keys, "span", "ended with a key that was not open");
    }
    if (!profile_.is_excerpt && !profile_.has_blind_spots) {
      note(left.details.items_outside_runs, "count",
           "of items left out, as opline_run_items was called on a thread that was in no run");
      note(left.unknown_runs, "run", "closed with a token that was not open");
      note(lanes.steps_of_unknown_runs, "step", "left out, as the token entered is of no run");
    }
    note(lanes.runs_not_left, "run", "entered and never left: opline_run_leave is missing");
    note(lanes.steps_after_their_runs, "step", "left out for beginning after the end of their run");
    const bool ends_early = is_snapshot() || profile_.properties.contains("duration_ms");
    if (!ends_early)
      note(left.details.unended_keys, "span",
           "began and did not end, or its key was used again first");
    note(lanes.tangled_runs, "run",
         "left out, as steps on other threads may belong to any of those that overlap");
    if (lanes.failed_runs > 0)
      profile_.warnings.push_back(Count(lanes.failed_runs, "failed run") + " left out");
    note(left.details.unreported_kernels, "device kernel",
         "left out for having failed, or not been seen to finish when the recording ended");
    note(left.details.backward_kernels, "device kernel", "left out for ending before beginning");
    if (const std::size_t count = left.details.replays_of_unseen_captures; count > 0) {
      profile_.warnings.push_back(
          Count(count, "replayed kernel") +
          " could not be given a layer, as the graph's capture was not recorded");
    }
    note(lanes.unpaired, "event", "left out: a begin without its end, or the reverse");
    // Where the file stops early, it says nothing of where the program stopped.
    if (damage_.cut_off || damage_.lost_chunks > 0 || ends_early) return;
    profile_.open_steps = lanes.open_steps;
    if (!lanes.open_steps.empty()) profile_.complete = false;
    note(lanes.open_runs, "unfinished run", "left out");
    note(left.unfinished_scopes, "unfinished scope", "left out");
  }

  void ExplainDamage() {
    const format::Damage& damage = damage_;
    if (damage.cut_off) profile_.NoteLoss("the recording is cut off: only whole runs are reported");
    if (damage.lost_chunks > 0) {
      profile_.NoteLoss("the recording is damaged: " + Count(damage.lost_chunks, "chunk") +
                        " could not be read");
    } else if (damage.bad_spots > 0) {
      profile_.warnings.emplace_back("the recording is damaged, but nothing in it was lost");
    }
  }

  ReplayOptions options_;
  RecordedEvents& events_;
  const ChunkIndex& index_;
  format::Damage damage_ = index_.damage;
  Pools pools_;
  Profile profile_;
  Catalog catalog_{index_.descriptions, pools_, profile_};
  EventFaults faults_;
  Hindsight hindsight_;
};

}  // namespace
}  // namespace opline::replay

namespace opline {

Result<Profile> ReadRecording(ByteStream& input, const ReplayOptions& options) {
  OPLINE_LET(file, Rereadable::From(input));
  OPLINE_LET(index, replay::ChunkIndex::Of(file));
  if (!index.converted_pieces.empty() || !index.converted_windows.empty())
    return replay::ReadConverted(std::move(file), index);
  replay::RecordedEvents events{std::move(file), std::move(index.streams)};
  for (const replay::DescriptionBatch& batch : index.descriptions) {
    if (const auto from = batch.descriptions.only_samples_from_ns)
      events.only_samples_from = Nanos(*from);
    if (const auto until = batch.descriptions.kept_until_ns) events.kept_until = Nanos(*until);
    // A stream's first blocks may also have been lost to damage.
    if (const auto from = batch.descriptions.kept_from_ns; from && index.damage.lost_chunks == 0) {
      for (replay::IndexedStream& stream : events.streams) stream.kept_from = Nanos(*from);
    }
  }
  for (std::set<std::uint64_t> not_pooled;;) {
    replay::RecordingReader reader(events, index, options, not_pooled);
    OPLINE_TRY(reader.SurveyAll());
    // A worker is selected by its runs, so without any it needs a model of its own.
    std::set<std::uint64_t> more = reader.PoolsWithoutRuns();
    if (more.empty()) return std::move(reader).Finish();
    not_pooled.merge(more);
  }
}

}  // namespace opline
