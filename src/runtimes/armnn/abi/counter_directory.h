#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtimes/armnn/abi/packets.h"

namespace opline::armnn {

// On the wire, categories, devices and sets are records of their own.
struct CounterRecord {
  std::uint16_t uid = 0;
  std::uint16_t last_uid = 0;  // A counter has one for each core.
  std::string category;
  std::string name;
  std::string description;
  std::string unit;
  std::string device;
  std::string set;
  bool absolute = false;
  double multiplier = 1;
  std::string backend{};  // The protocol does not say. It is here for SelectsCounter.
  bool operator==(const CounterRecord&) const = default;
};

using CounterDirectory = std::vector<CounterRecord>;

std::string Encode(const CounterDirectory& directory, ByteOrder order);
// By uid. Texts are cut to 255 bytes, since any number of records may point to one.
Result<CounterDirectory> DecodeCounterDirectory(const Packet& packet);

}  // namespace opline::armnn
