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

 private:
  void PlaceOnHost(format::SourceId source, const Token* token, Nanos reported,
                   DeviceKernel& kernel);

  Reading& reading_;
  Origins& origins_;
  std::size_t backward_ = 0;
};

}  // namespace opline::replay
