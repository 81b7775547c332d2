#include "recorder/drain.h"

#include <algorithm>

#include "base/proto.h"

namespace opline::recorder {
namespace {

constexpr std::uint64_t kBlockEvents = 1 << 16;
constexpr std::size_t kDescriptionBatchBytes = 1 << 20;

}  // namespace

Drain::Drain(int fd, Nanos longest_wait, std::optional<Nanos> window)
    : writer_(fd),
      longest_wait_(window ? std::min(longest_wait, *window / 8) : longest_wait),
      window_(window) {
  if (!window) return;
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(*window).count();
  Describe({.properties = {{0, "keep_last_ms", std::to_string(milliseconds)}}});
}

void Drain::AddRing(format::SourceId source, RingCursor cursor) {
  streams_.push_back({std::move(cursor), source, next_stream_++});
}

void Drain::AddDescriptions(format::SourceId source, std::string_view encoded) {
  if (descriptions_[source].size() + encoded.size() > kDescriptionBatchBytes) FlushDescriptions();
  descriptions_[source] += encoded;
}

void Drain::Describe(const format::Descriptions& descriptions) {
  AddDescriptions(format::kCollectorSource, proto::Encode(descriptions));
}

void Drain::AddEvents(format::SourceId source, std::string_view encoded) {
  if (period_ && !LiesWithin(*period_, encoded)) return;
  FlushDescriptions();
  Write(format::ChunkKind::kEvents, source, encoded);
}

void Drain::AddArmNnPackets(format::SourceId source, std::string_view packets) {
  if ((armnn_packets_[source] += packets).size() > kDescriptionBatchBytes) FlushArmNnPackets();
}

void Drain::FlushArmNnPackets() {
  for (const auto& [source, packets] : std::exchange(armnn_packets_, {}))
    Write(format::ChunkKind::kArmNnPackets, source, packets);
}

void Drain::RemoveSource(format::SourceId source) {
  Flush();
  streams_.remove_if([&](const Stream& stream) { return stream.source == source; });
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
  FlushArmNnPackets();
  for (Stream& stream : streams_) FlushStream(stream);
  while (window_ && !held_events_.empty() && held_events_.front().first < last_flush_ - *window_) {
    held_events_.pop_front();
  }
}

void Drain::Save() {
  Flush();
  FlushDescriptions();
  if (!window_) return;
  writer_.StartOver();
  for (const format::PackedChunk& chunk : held_descriptions_) writer_.Write(chunk);
  for (const auto& [time, chunk] : held_events_) writer_.Write(chunk);
  writer_.Finish();
}

void Drain::Finish() {
  Save();
  if (!window_) writer_.Finish();
}

void Drain::FlushDescriptions() {
  for (const auto& [source, encoded] : descriptions_) {
    if (!encoded.empty()) Write(format::ChunkKind::kDescriptions, source, encoded);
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
    for (const format::Event& event : block_.events) {
      if (event.kind() == format::EventKind::kThread) stream.thread = event.id;
    }
    if (period_ && !stream.filter.Apply(*period_, block_)) continue;
    block_.sequence = stream.sequence++;
    Write(format::ChunkKind::kEvents, stream.source, format::EncodeEvents(block_));
  }
}

void Drain::Write(format::ChunkKind kind, format::SourceId source, std::string_view payload) {
  const bool is_events = kind != format::ChunkKind::kDescriptions;
  has_events_ = has_events_ || is_events;
  format::PackedChunk chunk = writer_.Pack(kind, source, payload);
  if (!window_) return writer_.Write(chunk);
  if (is_events)
    held_events_.emplace_back(MonotonicNow(), std::move(chunk));
  else
    held_descriptions_.push_back(std::move(chunk));
}

}  // namespace opline::recorder
