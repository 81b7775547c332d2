#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <initializer_list>

#include "format/events.h"
#include "recorder/instruments.h"
#include "recorder/ring.h"

// The calling thread's events. None of these throws or changes errno.
namespace opline::recorder::thread {

// What the header's inline code could not write itself: a step's or a scope's begin or end.
opline_internal_writer* Push(std::uint32_t layout, std::uint32_t tag, std::uint32_t id) noexcept;

void BeginRun(opline_id model, opline_id phase, std::uint32_t flags) noexcept;
void EndRun(opline_id model, format::RunEnding ending) noexcept;
opline_token OpenRun(opline_id model, opline_id phase, std::uint32_t flags) noexcept;
void CloseRun(opline_token run, bool failed) noexcept;
void EnterRun(opline_token run) noexcept;
void LeaveRun() noexcept;
opline_id CurrentModel() noexcept;
// Null unless workers can add to this thread's measurements.
InstrumentStack* CurrentMeter() noexcept;
void JoinMeter(const InstrumentStack& meter) noexcept;
void LeaveMeter(InstrumentStack& meter) noexcept;
// A number for a token, which the caller puts in a stream itself.
opline_token NextToken() noexcept;
opline_token NewToken(bool for_launch) noexcept;
void BeginKernel(opline_token token, opline_id name) noexcept;
void EndKernel(opline_id name) noexcept;
// Recorded even in a run that sampling leaves out.
void Write(format::EventKind kind, opline_id id,
           std::initializer_list<std::uint64_t> arguments = {}) noexcept;

// The token of what sampling leaves out has this bit.
inline constexpr opline_token kUnsampledBit = 1U << 31;
inline bool IsUnsampled(opline_token token) { return (token & kUnsampledBit) != 0; }

// Null if the thread cannot record.
RingWriter* Writer() noexcept;
// Also null within a run that sampling leaves out.
RingWriter* SampledWriter() noexcept;

bool IsSampled(opline_id model, opline_id phase, std::uint32_t flags, std::uint32_t every);
std::uint32_t RunBeginTag(std::uint32_t flags);

}  // namespace opline::recorder::thread
