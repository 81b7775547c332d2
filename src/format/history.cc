#include "format/history.h"

#include <algorithm>

#include "base/proto.h"

namespace opline::format {

void History::Apply(const Change& change) {
  switch (change.kind) {
    case Change::Kind::kDescriptions:
      return descriptions_[{change.source, change.model}].push_back(change.chunk);
    case Change::Kind::kEvents:
      event_bytes_ += change.chunk->stored.size();
      return events_.push_back(change);
    case Change::Kind::kRemoval:
      return removals_.push_back(change);
    case Change::Kind::kFlush:
      flushed_at_ = change.time;
      return;
    case Change::Kind::kCut:
      kept_from_ = std::max(kept_from_, change.time);
      return;
  }
}

void History::DropBefore(Nanos time) {
  for (; !events_.empty() && events_.front().time < time; events_.pop_front()) {
    kept_from_ = std::max(kept_from_, events_.front().time);
    event_bytes_ -= events_.front().chunk->stored.size();
  }
  for (; !removals_.empty() && removals_.front().time < time; removals_.pop_front())
    Forget(removals_.front().source, removals_.front().model);
}

void History::Forget(SourceId source, std::uint32_t model) {
  // A process's warnings may say why nothing was recorded, but a server starts workers without end.
  constexpr std::size_t kMostEnded = 64;
  if (model != 0) {
    descriptions_.erase({source, model});
    return;
  }
  descriptions_.erase(descriptions_.lower_bound({source, 1}),
                      descriptions_.upper_bound({source, UINT32_MAX}));
  ended_.push_back(source);
  for (; ended_.size() > kMostEnded; ended_.pop_front()) descriptions_.erase({ended_.front(), 0});
}

bool History::IsInUse(SourceId source, std::uint32_t model) const {
  return descriptions_.contains({source, model}) &&
         std::ranges::none_of(removals_, [&](const Change& removal) {
           return removal.source == source && (removal.model == model || removal.model == 0);
         });
}

void History::ForEachDescription(const OnChange& on_change) const {
  for (const auto& [owner, chunks] : descriptions_) {
    for (const SharedChunk& chunk : chunks)
      on_change({Change::Kind::kDescriptions, {}, owner.first, owner.second, chunk});
  }
}

void History::Retell(const OnChange& on_change) const {
  on_change({Change::Kind::kCut, kept_from_});
  ForEachDescription(on_change);
  for (const Change& events : events_) on_change(events);
  for (const SourceId source : ended_) on_change({Change::Kind::kRemoval, {}, source});
  for (const Change& removal : removals_) on_change(removal);
  on_change({Change::Kind::kFlush, flushed_at_});
}

std::uint64_t History::MostBytesWritten() const {
  constexpr std::uint64_t kHeadersAndLastDescriptions = 1024;
  std::uint64_t bytes =
      kHeadersAndLastDescriptions + event_bytes_ + events_.size() * sizeof(ChunkHeader);
  ForEachDescription([&](const Change& change) {
    bytes += 2 * (sizeof(ChunkHeader) + change.chunk->stored.size());
  });
  return bytes;
}

void History::Write(Writer& writer, Descriptions more) const {
  ForEachDescription([&](const Change& change) { writer.Write(*change.chunk); });
  more.kept_from_ns = kept_from_.count();
  writer.Write(ChunkKind::kDescriptions, kCollectorSource, proto::Encode(more));
  for (const Change& events : events_) writer.Write(*events.chunk);
  writer.Finish();
}

}  // namespace opline::format
