#include "replay/live_recording.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/proto.h"
#include "replay/describe.h"
#include "replay/device_runs.h"

namespace opline::replay {
namespace {

format::ChunkLocation LocationOf(const format::PackedChunk& chunk, std::uint64_t offset) {
  return {offset, chunk.header.stored_size, chunk.header.raw_size, chunk.header.payload_checksum};
}

std::size_t CountOwnSteps(const Profile& profile) {
  return static_cast<std::size_t>(std::count_if(profile.steps.begin(), profile.steps.end(),
                                                [](const Step& step) { return !step.stand_in; }));
}

}  // namespace

struct LiveRecording::Described {
  explicit Described(std::vector<DescriptionBatch> all) : batches(std::move(all)) {}

  // A linker needs all the steps of a model in their order, and a few runs may lack some.
  void InheritSteps(const Described& earlier) {
    IdMap<StepId, StepId> successors;
    for (const auto& [key, old] : earlier.catalog.steps()) {
      if (!catalog.IsDescribed(key)) continue;
      successors[old] = catalog.FindStep(SourceOfKey(key), IdOfKey(key));
    }
    for (const auto& [key, old] : earlier.catalog.steps()) {
      if (!catalog.IsDescribed(key)) continue;
      const StepId id = catalog.FindStep(SourceOfKey(key), IdOfKey(key));
      const Step& was = earlier.profile.steps[old];
      Step& step = profile.steps[id];
      step.order = std::min(step.order, was.order);
      const StepId* parent = was.parent ? successors.Find(*was.parent) : nullptr;
      if (parent != nullptr && *parent != id && profile.steps[*parent].model == step.model)
        step.parent = *parent;
    }
    profile.steps_ordered = earlier.profile.steps_ordered;
  }

  auto Extent() const {
    return std::tuple(CountOwnSteps(profile), profile.steps_ordered, catalog.models().size());
  }

  std::vector<DescriptionBatch> batches;
  Pools pools{batches, {}, std::nullopt};
  Profile profile;
  Catalog catalog{batches, pools, profile};
};

LiveRecording::LiveRecording() = default;
LiveRecording::~LiveRecording() = default;

bool LiveRecording::Unpack(const format::PackedChunk& chunk) {
  return decompressor_.Unpack(LocationOf(chunk, 0), chunk.stored, payload_);
}

void LiveRecording::Apply(const format::History::Change& change) {
  using enum format::History::Change::Kind;
  history_.Apply(change);
  // What the collector has to say later is about samples and losses, and changes no link.
  if (change.kind == kDescriptions && change.source != format::kCollectorSource) has_news_ = true;
  if (change.kind == kRemoval) scanner_.Remove(change.source, change.model);
  if (change.kind != kEvents || change.chunk->header.kind != format::ChunkKind::kEvents ||
      !Unpack(*change.chunk))
    return;
  const std::optional<RunScanner::Block> block = scanner_.Add(change.source, payload_);
  if (block && block->stream != format::kSampleStream) blocks_.push_back({change, *block});
}

void LiveRecording::KeepFrom(Nanos time, Nanos lead) {
  // A run that hangs must not hold on to all that others do meanwhile.
  constexpr std::chrono::minutes kLongestRun(10);
  constexpr std::size_t kMostBytes = std::size_t{256} << 20;
  scanner_.AbandonBefore(time - (history_.event_bytes() > kMostBytes ? lead : kLongestRun));
  history_.DropBefore(std::min(time, scanner_.earliest_begin()) - lead);
  while (!blocks_.empty() && blocks_.front().change.time <= history_.kept_from())
    blocks_.pop_front();
}

RecordedEvents LiveRecording::EventsOf(std::span<const EndedRun> runs) const {
  // A run's arguments are written before its beginning, and a worker may end its step after it.
  constexpr std::chrono::milliseconds kMargin(50);
  std::map<format::SourceId, std::pair<Nanos, Nanos>> periods;
  for (const EndedRun& run : runs) {
    auto& [begin, end] = periods.try_emplace(run.source, run.begin, run.end).first->second;
    begin = std::min(begin, run.begin), end = std::max(end, run.end);
  }
  std::string bytes;
  std::vector<IndexedStream> streams;
  std::map<std::pair<format::SourceId, std::uint32_t>, std::size_t> positions;
  for (const auto& [change, block] : blocks_) {
    const auto period = periods.find(change.source);
    if (period == periods.end()) continue;
    const auto [begin, end] = period->second;
    const bool is_too_late =
        Nanos(block.first_time_ns) > end + kMargin && !scanner_.has_device_kernels();
    if (change.time < begin - kMargin || is_too_late) continue;
    const auto [entry, is_new] =
        positions.try_emplace({change.source, block.stream}, streams.size());
    if (is_new)
      streams.push_back({change.source, block.stream, {}, std::max(begin, history_.kept_from())});
    streams[entry->second].blocks.push_back(
        {LocationOf(*change.chunk, bytes.size()), block.first_time_ns});
    bytes += change.chunk->stored;
  }
  return {Rereadable::Of(std::move(bytes)), std::move(streams)};
}

void LiveRecording::StartAnew() {
  std::vector<DescriptionBatch> batches;
  history_.ForEachDescription([&](const format::History::Change& change) {
    auto decoded =
        Unpack(*change.chunk) ? proto::Decode<format::Descriptions>(payload_) : std::nullopt;
    if (decoded) batches.push_back({change.source, std::move(*decoded)});
  });
  auto next = std::make_unique<Described>(std::move(batches));
  DescribeRecording(next->batches, next->profile);
  next->profile.is_excerpt = true;
  if (described_) next->InheritSteps(*described_);
  described_ = std::move(next);
}

Result<Hindsight> LiveRecording::Survey(const RecordedEvents& events) {
  Profile& profile = described_->profile;
  profile.runs = {};
  profile.source.reset();
  for (auto& [id, process] : profile.processes) process.threads.clear();
  Hindsight hindsight{.clocks = clocks_};
  OPLINE_TRY(SurveyEvents(events, described_->catalog, profile, hindsight));
  return hindsight;
}

std::vector<RunId> LiveRecording::KeepOnly(std::span<const EndedRun> runs) {
  std::multimap<std::tuple<ProcessId, Nanos, Nanos>, std::size_t> wanted;
  for (std::size_t i = 0; i < runs.size(); ++i)
    wanted.emplace(std::tuple(ProcessId{runs[i].source}, runs[i].begin, runs[i].end), i);
  std::vector<RunId> found(runs.size(), kNoRun);
  Profile& profile = described_->profile;
  for (const RunId id : profile.runs.ids()) {
    Run& run = profile.runs[id];
    // Shapes are described only for the runs that a profile had when it was new.
    run.shapes.reset();
    const auto asked = run.has_ended ? wanted.extract({run.process, run.begin, run.end()})
                                     : decltype(wanted)::node_type();
    if (asked) found[asked.mapped()] = id;
    if (!asked) run.whole = false;
  }
  return found;
}

Result<LiveRecording::Excerpt> LiveRecording::Read(std::span<const EndedRun> runs) {
  // Each new size of the inputs adds to the profile.
  constexpr std::size_t kMostSizes = 1 << 14;
  RecordedEvents events = EventsOf(runs);
  bool is_anew = has_news_ || described_->profile.sizes.size() > kMostSizes;
  has_news_ = true;  // Until the profile is sound again.
  Result<Hindsight> hindsight = Hindsight();
  if (!is_anew) {
    const auto extent = described_->Extent();
    hindsight = Survey(events);
    is_anew = described_->Extent() != extent;
  }
  if (is_anew) {
    StartAnew();
    clocks_ = {};  // They go by the ids of the old profile.
    hindsight = Survey(events);
  }
  OPLINE_TRY(hindsight);
  clocks_ = hindsight->clocks;
  auto& [batches, pools, profile, catalog] = *described_;
  is_anew ? Describe(batches, pools, catalog, profile) : DescribeFindsOfSurvey(catalog, profile);
  if (profile.source_census.has_loose_work) EnsureLooseModel(profile);
  // What it says of runs without their kernels is of those at the excerpt's edges too.
  std::vector<std::string> warnings = profile.warnings;
  const bool is_complete = profile.complete;
  SettleRunsOnDevices(*hindsight, profile);
  profile.warnings = std::move(warnings), profile.complete = is_complete;
  profile.source =
      std::make_shared<RecordedSource>(std::move(events), catalog, std::move(*hindsight));
  has_news_ = false;
  return Excerpt{&profile, is_anew, KeepOnly(runs)};
}

std::vector<LiveRecording::ModelCopy> LiveRecording::ModelCopies() const {
  std::vector<ModelCopy> copies;
  for (const auto& [key, model] : described_->catalog.models())
    copies.push_back({key, model, !history_.IsInUse(SourceOfKey(key), IdOfKey(key))});
  return copies;
}

}  // namespace opline::replay
