#pragma once

#include <opline/opline.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "recorder/ring.h"

namespace opline::recorder {

struct Instrument {
  opline_instrument calls;  // Its texts are the members below.
  std::string name;
  std::string unit;
  std::string unavailable;
  std::uint32_t counter = 0;  // The id that its values are recorded under.
  bool is_of_thread = false;  // It counts what the calling thread does, so workers add theirs.
};

using Instruments = std::vector<Instrument>;

// One thread's measurements in progress, innermost last.
class InstrumentStack {
 public:
  explicit InstrumentStack(std::shared_ptr<const Instruments> instruments);

  const std::shared_ptr<const Instruments>& instruments() const { return instruments_; }
  bool measures_steps() const { return measures_steps_; }
  // The step that the innermost measurement is of, or 0.
  std::uint32_t innermost_step() const;

  void Start(std::uint32_t around, std::uint32_t id);
  // Stops in reverse and writes the values, if that is what was started last.
  void Stop(std::uint32_t around, std::uint32_t id, RingWriter& writer);

  // Another thread calls the last two around its part in a job of this one's.
  bool counts_workers() const { return counts_workers_ && !frames_.empty(); }
  void StartWorker() const;
  void StopWorker();

 private:
  struct Frame {
    std::uint32_t around;
    std::uint32_t id;
  };
  struct Slot {
    std::array<std::uint64_t, 4> state;
    double nested;  // A step's value, like its time, is without the steps inside it.
    double value;
    double by_workers;  // Before it started.
  };
  Slot* SlotsAt(std::size_t depth) { return &slots_[depth * instruments_->size()]; }

  std::shared_ptr<const Instruments> instruments_;
  bool measures_steps_ = false;
  bool counts_workers_ = false;
  std::vector<std::atomic<double>> by_workers_;  // For each instrument, since it was added.
  std::vector<Frame> frames_;
  std::vector<Slot> slots_;
};

}  // namespace opline::recorder
