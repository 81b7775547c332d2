#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/units.h"
#include "format/descriptions.h"
#include "format/events.h"
#include "recorder/description_log.h"
#include "recorder/instruments.h"
#include "recorder/ring.h"
#include "recorder/sink.h"

namespace opline::recorder {

// What a thread needs to know. It asks again whenever the epoch changes.
struct ThreadSettings {
  std::uint32_t epoch = 0;
  std::uint32_t pauses = 0;           // How often events have been switched off.
  bool switched_late = false;         // They were last switched on while the program was running.
  std::uint32_t ring_generation = 0;  // A ring of an earlier one must not be used any more.
  std::uint32_t sample_every = 0;
  std::shared_ptr<const Instruments> instruments;
};

// The recorder's state for this process: descriptions, rings, and where they go.
// No callback of the host's is ever made under its lock.
class Process {
 public:
  static Process& Get();

  std::uint32_t NewId();
  std::uint32_t NameId(const std::string& text);
  // Inputs belong to no model, so equal ones share an id: reloading a model then leaves nothing.
  std::uint32_t InputsId(format::InputsInfo inputs);
  void AddModel(const format::ModelInfo& model);
  void RemoveModel(std::uint32_t model);
  // They are freed with `model`, unless that is 0. `name` is what listeners will call `id`.
  void Describe(std::uint32_t model, const format::Descriptions& descriptions, std::uint32_t id = 0,
                const std::string& name = {});
  std::uint32_t ModelOf(std::uint32_t id);
  std::string NameOf(std::uint32_t id);
  // Unlike the rest, this belongs to the current recording alone.
  void DescribeRecording(const format::Descriptions& descriptions);
  void Report(std::vector<format::Event> events);

  // From the environment, the sink is opened at the first event: a process that records nothing
  // leaves no trace.
  Status Start(const Settings& settings, bool from_environment);
  // These do not wait for the first event, if that is where events go.
  void ReachCollector();
  void ReachServer();
  Status Stop();
  void Flush();
  std::optional<Settings> settings();
  bool has_recorded();

  void SetInstruments(std::shared_ptr<const Instruments> instruments);
  void SetPaused(bool paused);
  // While it is set, each ring keeps its events for the listeners too.
  void SetListening(bool listening);
  std::vector<RingCursor> TakeListenerCursors();
  // Keeps `epoch` equal to the current one from now on. Each copy of the library has its own.
  void AddEpochCopy(std::uint32_t* epoch);

  ThreadSettings thread_settings();
  // Null if the thread cannot record.
  Ring* TakeRing();
  void ReturnRing(Ring* ring);
  // Makes the first ring now, which takes milliseconds, so that no run has to.
  void PrepareRing();

  void LockForFork();
  void UnlockAfterFork(bool in_child);

 private:
  Process() = default;
  void DescribeLocked(std::uint32_t model, const format::Descriptions& descriptions);
  void DescribeRecordingLocked(const format::Descriptions& descriptions);
  void RetireRings();
  Status OpenSink();
  void OpenSinkIfDue();
  // Ends the recording if the sink has failed, and says why.
  void Check(const Status& status);
  void Publish(bool late = true);
  std::uint64_t NextRingSize() const;

  // A forked child keeps it, and no other process has it.
  const std::uint64_t family_ = static_cast<std::uint64_t>(MonotonicNow().count()) << 22 ^ getpid();
  std::atomic<std::uint32_t> next_id_ = 0;
  std::mutex mutex_;
  DescriptionLog descriptions_;
  std::string recording_descriptions_;
  std::unordered_map<std::size_t, std::uint32_t> inputs_by_hash_;

  std::optional<Settings> settings_;  // Set while there is a recording.
  std::shared_ptr<Sink> sink_;
  bool forked_ = false;
  std::uint32_t reported_blocks_ = 0;

  std::vector<std::shared_ptr<Ring>> rings_;
  std::vector<Ring*> idle_rings_;
  std::vector<RingCursor> listener_cursors_;
  bool listening_ = false;
  bool paused_ = false;

  ThreadSettings thread_settings_;
  std::uint32_t last_epoch_ = 0;
  std::vector<std::uint32_t*> epoch_copies_;
};

// Keeps an object that must never be destroyed within reach, which tells a leak checker so.
void Leak(std::shared_ptr<void> object);

}  // namespace opline::recorder
