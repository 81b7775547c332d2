#pragma once

#include <sys/types.h>

#include <string>

#include "recorder/settings.h"

// How a recorded process reaches the collector. All data travels in shared memory, which outlives a
// killed process and never makes it wait. The socket only hands that memory over.
namespace opline::recorder {

// The collector's key and, after it, a text that no other process uses. A process that has lost its
// socket connects again with the same.
inline constexpr char kHelloMessage = 'H';
inline constexpr char kRingMessage = 'R';     // Carries a ring's descriptor.
inline constexpr char kMailboxMessage = 'M';  // Carries that of a mailbox, which follows the last.

// The socket's name is a setting of its own, so that any release of libopline gets as far as
// connecting, and the collector can say if it does not match.
struct CollectorAddress {
  static CollectorAddress From(const Settings& settings);
  void WriteTo(Settings& settings) const;

  std::string socket;  // An abstract address, which anyone can see and reach.
  uid_t user = 0;      // Who listens there.
  // Only the program and its children know it, so they are let in whatever user they become.
  std::string key;
  int notice_board = -1;
};

}  // namespace opline::recorder
