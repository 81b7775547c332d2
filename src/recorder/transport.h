#pragma once

// What a recorded process sends to the collector. Descriptions travel over this socket and not
// through a ring because they must never be dropped; the kernel keeps them if the sender is killed.
namespace opline::recorder {

inline constexpr char kRingMessage = 'R';          // Carries a ring's descriptor.
inline constexpr char kDescriptionsMessage = 'D';  // A format::Descriptions.
inline constexpr char kEventsMessage = 'E';        // A block of format::kReportedStream.

}  // namespace opline::recorder
