#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/units.h"
#include "format/descriptions.h"
#include "format/writer.h"

namespace opline::format {

using SharedChunk = std::shared_ptr<const PackedChunk>;

// The end of a recording, held in memory: its latest chunks of events, and the descriptions that
// those may need. Whoever is told of each change can keep a copy, of any length.
class History {
 public:
  struct Change {
    enum class Kind : std::uint8_t {
      kDescriptions = 1,
      kEvents = 2,
      kRemoval = 3,  // Of a model or, with model 0, of a whole process. Its events have all come.
      kFlush = 4,    // All events before the time have come.
      kCut = 5,      // Those before the time may never come.
    };

    Kind kind{};
    Nanos time{};  // For events, it is later than all of them.
    SourceId source = 0;
    std::uint32_t model = 0;  // The one that descriptions go with, or 0.
    SharedChunk chunk{};
  };
  using OnChange = std::function<void(const Change&)>;

  void Apply(const Change& change);
  // Lets go of the events that came before the time, and of the models that were gone by then.
  void DropBefore(Nanos time);

  // Gives the changes that make an empty history equal to this one.
  void Retell(const OnChange& on_change) const;
  void ForEachDescription(const OnChange& on_change) const;
  // As a whole recording, with `more` as its last descriptions.
  void Write(Writer& writer, Descriptions more = {}) const;
  std::uint64_t MostBytesWritten() const;

  // Whether the model was described, and has not been removed.
  bool IsInUse(SourceId source, std::uint32_t model) const;
  // No event from this time on has been dropped.
  Nanos kept_from() const { return kept_from_; }
  Nanos flushed_at() const { return flushed_at_; }
  std::size_t event_bytes() const { return event_bytes_; }

 private:
  void Forget(SourceId source, std::uint32_t model);

  std::map<std::pair<SourceId, std::uint32_t>, std::vector<SharedChunk>> descriptions_;
  std::deque<Change> events_;
  std::deque<Change> removals_;
  std::deque<SourceId> ended_;  // What these said of no model is still held.
  Nanos kept_from_{};
  Nanos flushed_at_{};
  std::size_t event_bytes_ = 0;
};

}  // namespace opline::format
