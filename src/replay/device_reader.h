#pragma once

#include "format/events.h"
#include "replay/origins.h"

namespace opline::replay {

// Reads the kernels of devices.
class DeviceReader {
 public:
  DeviceReader(Reading& reading, Origins& origins) : reading_(reading), origins_(origins) {}

  void AddKernel(format::SourceId source, const format::Event& event,
                 const format::Arguments::Values& arguments);
  void AddClockReading(format::SourceId source, const format::Event& event,
                       std::uint64_t device_time);

  // Those that end before they begin.
  std::size_t backward() const { return backward_; }
  std::size_t replays_of_unseen_captures() const { return replays_of_unseen_captures_; }

 private:
  void NoteWithdrawal(const Token& token, std::uint32_t flags) const;
  void MoveToHostClock(const Token* token, DeviceKernel& kernel) const;
  void FindPlace(format::SourceId source, const Token* token, Nanos reported,
                 DeviceKernel& kernel) const;
  void TakeStepOfCapture(format::SourceId source, std::uint32_t token, DeviceKernel& kernel);
  void ExtendRun(const DeviceKernel& kernel) const;

  Reading& reading_;
  Origins& origins_;
  std::size_t backward_ = 0;
  std::size_t replays_of_unseen_captures_ = 0;
};

}  // namespace opline::replay
