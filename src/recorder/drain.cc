#include "recorder/drain.h"

#include <algorithm>

#include "base/proto.h"

namespace opline::recorder {
namespace {

using ChangeKind = format::History::Change::Kind;

constexpr std::uint64_t kBlockEvents = 1 << 16;
constexpr std::size_t kDescriptionBatchBytes = 1 << 20;
constexpr Drain::Content kFinishedWork{true, true, true};

}  // namespace

Drain::Drain(int fd, Nanos longest_wait, std::optional<Nanos> window)
    : writer_(fd),
      longest_wait_(window ? std::min(longest_wait, *window / 8) : longest_wait),
      window_(window) {
  history_.Apply({ChangeKind::kCut, MonotonicNow()});
  if (!window) return;
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(*window).count();
  Describe({.properties = {{0, "keep_last_ms", std::to_string(milliseconds)}}});
}

void Drain::AddRing(format::SourceId source, RingCursor cursor, Amend amend) {
  streams_.push_back({std::move(cursor), source, next_stream_++, std::move(amend)});
}

void Drain::AddWatched(format::SourceId source, std::uint32_t stream,
                       const std::vector<format::Event>& events) {
  if (events.empty() || (period_ && (MonotonicNow() < period_->begin ||
                                     Nanos(events.back().time_ns) >= period_->end)))
    return;
  std::vector<format::Event>& waiting = watched_[{source, stream}];
  waiting.insert(waiting.end(), events.begin(), events.end());
}

void Drain::FlushWatched() {
  for (auto& [key, events] : std::exchange(watched_, {})) {
    const auto [source, stream] = key;
    const format::EventBlock block{.stream = stream, .events = std::move(events)};
    WriteEvents(format::ChunkKind::kEvents, source, format::EncodeEvents(block), {});
  }
}

void Drain::AddDescriptions(format::SourceId source, std::uint32_t model,
                            std::string_view encoded) {
  if (waiting_bytes_ + encoded.size() > kDescriptionBatchBytes) FlushDescriptions();
  waiting_bytes_ += encoded.size();
  if (!window_) for_file_[source] += encoded;
  if (has_history()) for_history_[{source, model}] += encoded;
}

void Drain::RemoveModel(format::SourceId source, std::uint32_t model) {
  if (has_history() && model != 0) just_removed_.emplace_back(source, model);
}

void Drain::Describe(const format::Descriptions& descriptions) {
  AddDescriptions(format::kCollectorSource, 0, proto::Encode(descriptions));
}

void Drain::AddEvents(format::SourceId source, std::string_view encoded) {
  if (period_ && !LiesWithin(*period_, encoded)) return;
  FlushDescriptions();
  WriteEvents(format::ChunkKind::kEvents, source, encoded, kFinishedWork);
}

void Drain::AddPackets(format::SourceId source, std::string_view packets) {
  if ((packets_[source] += packets).size() > kDescriptionBatchBytes) FlushPackets();
}

void Drain::FlushPackets() {
  for (const auto& [source, packets] : std::exchange(packets_, {}))
    WriteEvents(format::ChunkKind::kArmNnPackets, source, packets, kFinishedWork);
}

void Drain::RemoveSource(format::SourceId source) {
  Flush();
  streams_.remove_if([&](const Stream& stream) { return stream.source == source; });
  if (has_history()) just_removed_.emplace_back(source, 0);
}

void Drain::FlushIfDue(bool program_is_idle) {
  const int haste = program_is_idle ? 2 : 1;
  const bool filling = std::any_of(streams_.begin(), streams_.end(), [&](const Stream& stream) {
    return !stream.broken && stream.cursor.Waiting() > stream.cursor.capacity() / 8 / haste;
  });
  if (filling || MonotonicNow() - last_flush_ >= longest_wait_ / haste) Flush();
}

void Drain::Flush() {
  last_flush_ = MonotonicNow();
  converter_.Advance();
  FlushDescriptions();
  FlushPackets();
  FlushWatched();
  for (Stream& stream : streams_) FlushStream(stream);
  if (!has_history()) return;
  for (const auto& [source, model] : std::exchange(just_removed_, {}))
    Change({ChangeKind::kRemoval, MonotonicNow(), source, model});
  Change({ChangeKind::kFlush, last_flush_});
  history_.DropBefore(window_ ? last_flush_ - *window_ : Nanos::max());
}

void Drain::Change(const format::History::Change& change) {
  if (change.chunk && change.chunk->stored.empty()) return;
  history_.Apply(change);
  if (on_change_) on_change_(change);
}

Drain::Content Drain::content() const {
  const Nanos dropped_until = window_ ? history_.kept_from() : Nanos(0);
  return {events_at_ > dropped_until, runs_at_ > dropped_until, good_run_at_ > dropped_until};
}

void Drain::Save() {
  Flush();
  FlushDescriptions();
  if (window_) history_.Write(writer_);
}

void Drain::Finish() {
  Save();
  if (!window_) writer_.Finish();
}

void Drain::FlushDescriptions() {
  constexpr format::ChunkKind kKind = format::ChunkKind::kDescriptions;
  for (const auto& [source, encoded] : std::exchange(for_file_, {})) {
    if (!encoded.empty()) writer_.Write(kKind, source, encoded);
  }
  for (const auto& [owner, encoded] : std::exchange(for_history_, {})) {
    if (encoded.empty()) continue;
    Change({ChangeKind::kDescriptions, MonotonicNow(), owner.first, owner.second,
            std::make_shared<format::PackedChunk>(writer_.Pack(kKind, owner.first, encoded))});
  }
  waiting_bytes_ = 0;
}

void Drain::FlushStream(Stream& stream) {
  if (stream.broken) return;
  std::uint64_t waiting = stream.cursor.Waiting();
  if (waiting > stream.cursor.capacity()) {
    stream.broken = true;
    return Describe(
        {.warnings = {
             {0, "the program overwrote a ring, so a thread's later events are lost", true}}});
  }
  for (std::uint64_t dropped = stream.cursor.TakeDrops(); waiting > 0 || dropped > 0;) {
    block_.stream = stream.id;
    block_.thread = stream.thread;
    block_.dropped = std::exchange(dropped, 0);
    stream.cursor.Read(std::min(waiting, kBlockEvents), converter_, block_.events);
    waiting -= block_.events.size();
    if (stream.amend) stream.amend(block_.events);
    block_.has_own_runs = stream.has_own_runs;
    for (const format::Event& event : block_.events) {
      using enum format::EventKind;
      if (event.kind() == kThread && std::exchange(stream.thread, event.id) != event.id)
        stream.has_own_runs = false;
      if (event.kind() == kRunBegin || event.kind() == kRunEnter)
        block_.has_own_runs = stream.has_own_runs = true;
    }
    if (period_ && !stream.filter.Apply(*period_, block_)) continue;
    block_.sequence = stream.sequence++;
    Content content{.has_events = true};
    for (const format::Event& event : block_.events) {
      if (event.kind() == format::EventKind::kRunBegin) {
        content.has_runs = true;
        stream.is_in_setup = (event.detail() & format::kRunSetup) != 0;
      } else if (event.kind() == format::EventKind::kRunEnd) {
        const bool counts = !std::exchange(stream.is_in_setup, false);
        content.has_good_run = content.has_good_run || (counts && event.detail() == 0);
      }
    }
    WriteEvents(format::ChunkKind::kEvents, stream.source, format::EncodeEvents(block_), content);
  }
}

void Drain::WriteEvents(format::ChunkKind kind, format::SourceId source, std::string_view payload,
                        Content content) {
  const auto chunk = std::make_shared<format::PackedChunk>(writer_.Pack(kind, source, payload));
  const Nanos now = MonotonicNow();
  if (content.has_events) events_at_ = now;
  if (content.has_runs) runs_at_ = now;
  if (content.has_good_run) good_run_at_ = now;
  if (!window_) writer_.Write(*chunk);
  if (has_history()) Change({ChangeKind::kEvents, now, source, 0, chunk});
}

}  // namespace opline::recorder
