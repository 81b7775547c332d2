#pragma once

#include <opline/opline.h>

#include <array>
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

 private:
  struct Frame {
    std::uint32_t around;
    std::uint32_t id;
  };
  struct Slot {
    std::array<std::uint64_t, 4> state;
    double nested;  // A step's value, like its time, is without the steps inside it.
    double value;
  };
  Slot* SlotsAt(std::size_t depth) { return &slots_[depth * instruments_->size()]; }

  std::shared_ptr<const Instruments> instruments_;
  bool measures_steps_ = false;
  std::vector<Frame> frames_;
  std::vector<Slot> slots_;
};

}  // namespace opline::recorder
