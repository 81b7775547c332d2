#include "recorder/drain.h"

#include <algorithm>

#include "base/proto.h"

namespace opline::recorder {
namespace {

constexpr std::uint64_t kBlockEvents = 1 << 16;
constexpr std::size_t kDescriptionBatchBytes = 1 << 20;
constexpr Drain::Content kFinishedWork{true, true, true};

}  // namespace

Drain::Drain(int fd, Nanos longest_wait, std::optional<Nanos> window)
    : writer_(fd),
      longest_wait_(window ? std::min(longest_wait, *window / 8) : longest_wait),
      window_(window) {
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
  const Owner owner{source, window_ ? model : 0};
  if (descriptions_[owner].size() + encoded.size() > kDescriptionBatchBytes) FlushDescriptions();
  descriptions_[owner] += encoded;
}

void Drain::RemoveModel(format::SourceId source, std::uint32_t model) {
  if (window_) just_removed_.emplace_back(source, model);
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
  for (auto held = held_descriptions_.lower_bound({source, 1});
       held != held_descriptions_.end() && held->first.first == source; ++held)
    just_removed_.push_back(held->first);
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
  if (window_) DropWhatIsPast();
}

void Drain::DropWhatIsPast() {
  for (const Owner& owner : std::exchange(just_removed_, {}))
    removed_.emplace_back(MonotonicNow(), owner);
  const Nanos begin = last_flush_ - window_.value();
  while (!held_events_.empty() && held_events_.front().time < begin) held_events_.pop_front();
  for (; !removed_.empty() && removed_.front().first < begin; removed_.pop_front())
    held_descriptions_.erase(removed_.front().second);
}

void Drain::Content::Add(const Content& other) {
  has_events = has_events || other.has_events;
  has_runs = has_runs || other.has_runs;
  has_good_run = has_good_run || other.has_good_run;
}

Drain::Content Drain::content() const {
  Content all = written_;
  for (const HeldEvents& held : held_events_) all.Add(held.content);
  return all;
}

void Drain::Save() {
  Flush();
  FlushDescriptions();
  if (!window_) return;
  for (const auto& [owner, chunks] : held_descriptions_) {
    for (const format::PackedChunk& chunk : chunks) writer_.Write(chunk);
  }
  for (const HeldEvents& held : held_events_) writer_.Write(held.chunk);
  writer_.Finish();
}

void Drain::Finish() {
  Save();
  if (!window_) writer_.Finish();
}

void Drain::FlushDescriptions() {
  for (const auto& [owner, encoded] : descriptions_) {
    if (encoded.empty()) continue;
    format::PackedChunk chunk =
        writer_.Pack(format::ChunkKind::kDescriptions, owner.first, encoded);
    window_ ? held_descriptions_[owner].push_back(std::move(chunk)) : writer_.Write(chunk);
  }
  descriptions_.clear();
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
    for (const format::Event& event : block_.events) {
      if (event.kind() == format::EventKind::kThread) stream.thread = event.id;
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
  format::PackedChunk chunk = writer_.Pack(kind, source, payload);
  if (window_) return held_events_.push_back({MonotonicNow(), std::move(chunk), content});
  written_.Add(content);
  writer_.Write(chunk);
}

}  // namespace opline::recorder
