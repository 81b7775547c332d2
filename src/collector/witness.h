#pragma once

#include <sys/types.h>

#include <cstddef>

// The witness is a process in opline's own group that does nothing but hold signals. Each byte on
// its standard input, a SOCK_SEQPACKET socket, is answered by those that have come since the last.
namespace opline::witness {

inline constexpr const char* kProgram = "signal-witness";

struct Sighting {
  int signal;  // 0 ends the list.
  pid_t sender;

  bool operator==(const Sighting&) const = default;
};
inline constexpr std::size_t kMostSightings = 1024;

}  // namespace opline::witness
