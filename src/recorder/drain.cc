#include "recorder/drain.h"

#include <algorithm>

#include "base/proto.h"

namespace opline::recorder {
namespace {

constexpr Nanos kLongestWait = std::chrono::milliseconds(50);
constexpr std::uint64_t kBlockEvents = 1 << 16;
constexpr std::size_t kDescriptionBatchBytes = 1 << 20;

}  // namespace

std::uint64_t Drain::Stream::Waiting() const {
  return broken ? 0 : ring.header().head.load(std::memory_order_acquire) - tail;
}

void Drain::AddRing(format::SourceId source, Ring ring) {
  const ClockKind clock = ring.header().clock;
  streams_.push_back({std::move(ring), source, clock, next_stream_++});
}

void Drain::AddDescriptions(format::SourceId source, std::string_view encoded) {
  if (descriptions_[source].size() + encoded.size() > kDescriptionBatchBytes) FlushDescriptions();
  descriptions_[source] += encoded;
}

void Drain::Describe(const format::Descriptions& descriptions) {
  AddDescriptions(format::kCollectorSource, proto::Encode(descriptions));
}

void Drain::AddEvents(format::SourceId source, std::string_view encoded) {
  FlushDescriptions();
  writer_.Write(format::ChunkKind::kEvents, source, encoded);
  has_events_ = true;
}

void Drain::RemoveSource(format::SourceId source) {
  Flush();
  std::erase_if(streams_, [&](const Stream& stream) { return stream.source == source; });
}

void Drain::FlushIfDue() {
  const bool filling = std::any_of(streams_.begin(), streams_.end(), [](const Stream& stream) {
    return stream.Waiting() > stream.ring.capacity() / 4;
  });
  if (filling || MonotonicNow() - last_flush_ >= kLongestWait) Flush();
}

void Drain::Flush() {
  last_flush_ = MonotonicNow();
  converter_.Advance();
  FlushDescriptions();
  for (Stream& stream : streams_) FlushStream(stream);
}

void Drain::Finish() {
  Flush();
  FlushDescriptions();
  writer_.Finish();
}

void Drain::FlushDescriptions() {
  for (const auto& [source, encoded] : descriptions_) {
    if (!encoded.empty()) writer_.Write(format::ChunkKind::kDescriptions, source, encoded);
  }
  descriptions_.clear();
}

void Drain::FlushStream(Stream& stream) {
  std::uint64_t waiting = stream.Waiting();
  if (waiting > stream.ring.capacity()) {
    stream.broken = true;
    Describe({.warnings = {
                  {0, "the program overwrote a ring, so a thread's later events are lost", true}}});
  }
  if (stream.broken) return;
  const std::uint64_t total = stream.ring.header().dropped.load(std::memory_order_relaxed);
  std::uint64_t dropped = total - std::exchange(stream.dropped, total);
  while (waiting > 0 || dropped > 0) {
    const std::uint64_t count = std::min(waiting, kBlockEvents);
    WriteBlock(stream, count, std::exchange(dropped, 0));
    waiting -= count;
  }
}

void Drain::WriteBlock(Stream& stream, std::uint64_t count, std::uint64_t dropped) {
  block_.stream = stream.id;
  block_.sequence = stream.sequence++;
  block_.thread = stream.thread;
  block_.dropped = dropped;
  block_.events.resize(count);
  const Record* records = stream.ring.records();
  for (format::Event& event : block_.events) {
    const Record record = records[stream.tail++ & (stream.ring.capacity() - 1)];
    const std::int64_t ns = stream.clock == ClockKind::kCpuCounter
                                ? converter_.ToNanos(record.ticks)
                                : static_cast<std::int64_t>(record.ticks);
    // The counter is read without a fence, so neighbours can swap by a few ticks.
    stream.latest_ns = std::clamp(ns, stream.latest_ns, kMaxTimeNs - 1);
    event = {stream.latest_ns, record.id, record.tag};
    if (event.kind() == format::EventKind::kThread) stream.thread = event.id;
  }
  stream.ring.header().tail.store(stream.tail, std::memory_order_release);
  writer_.Write(format::ChunkKind::kEvents, stream.source, format::EncodeEvents(block_));
  has_events_ = true;
}

}  // namespace opline::recorder
