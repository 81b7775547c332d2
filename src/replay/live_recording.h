#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "format/history.h"
#include "replay/run_scanner.h"
#include "replay/survey.h"

namespace opline::replay {

// A recording that is still being made, read a few runs at a time. Its profile keeps its models and
// steps from one reading to the next, so that they are linked only when there are new ones.
class LiveRecording {
 public:
  struct Excerpt {
    Profile* profile;         // Only the runs that were asked for are whole in it.
    bool is_described_anew;   // Then its steps have yet to be linked.
    std::vector<RunId> runs;  // One for each that was asked for: kNoRun if it was not found.
  };
  // One process's copy of a model.
  struct ModelCopy {
    std::uint64_t key;  // Its SourceKey.
    ModelId model;
    bool is_removed;
  };

  LiveRecording();
  ~LiveRecording();

  void Apply(const format::History::Change& change);
  // Each run is handed out once.
  std::vector<EndedRun> TakeRunsEndedBy(Nanos time) { return scanner_.TakeEndedBy(time); }
  // The excerpt lasts until the next call.
  Result<Excerpt> Read(std::span<const EndedRun> runs);
  // Keeps what happened from `lead` before the time, or before any run that is yet to be taken.
  void KeepFrom(Nanos time, Nanos lead);
  // The next reading describes all anew.
  void ForgetLinks() { has_news_ = true; }

  // Of the last excerpt.
  std::vector<ModelCopy> ModelCopies() const;
  const format::History& history() const { return history_; }
  const RunScanner& scanner() const { return scanner_; }

 private:
  struct HeldBlock {
    format::History::Change change;
    RunScanner::Block block;
  };
  struct Described;

  bool Unpack(const format::PackedChunk& chunk);
  RecordedEvents EventsOf(std::span<const EndedRun> runs) const;
  void StartAnew();
  Result<Hindsight> Survey(const RecordedEvents& events);
  std::vector<RunId> KeepOnly(std::span<const EndedRun> runs);

  format::History history_;
  RunScanner scanner_;
  std::deque<HeldBlock> blocks_;
  format::Decompressor decompressor_;
  std::string payload_;
  DeviceClocks clocks_;
  std::unique_ptr<Described> described_;
  bool has_news_ = true;
};

}  // namespace opline::replay
