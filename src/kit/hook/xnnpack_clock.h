#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <span>
#include <vector>

#include "kit/hook/library.h"

// An XNNPACK runtime that profiles reads the clock before its first operator and after each. It
// tells only their lengths, in whole microseconds, so we watch the readings themselves.
//
// The first invocation of a runtime is watched by `XnnpackReadings`, which finds the readings of
// each operation. Later ones can be watched by `XnnpackSteps`, which begins steps as they happen.
namespace opline::hook {

// For the library that holds XNNPACK. Returns whether its readings now pass through us.
bool RedirectXnnpackClock(const Library& library);

// Is shown the monotonic readings of the calling thread for as long as it lives.
class ClockWatcher {
 public:
  ClockWatcher();
  ClockWatcher(const ClockWatcher&) = delete;
  virtual ~ClockWatcher();

  virtual int Read(const void* caller, timespec* time) = 0;

 private:
  ClockWatcher* outer_;
};

// The readings of one invocation, and the step that each begins.
struct XnnpackPlan {
  struct Reading {
    const void* caller;
    opline_id step;  // 0 within an operation, and for the last.
  };
  std::vector<Reading> readings;
};

class [[nodiscard]] XnnpackReadings : public ClockWatcher {
 public:
  struct Matched {
    std::vector<opline_timed_step> steps;
    XnnpackPlan plan;
  };

  // `steps` and `microseconds` are of the operations that XNNPACK lists for this invocation. Empty
  // unless the readings give exactly those lengths.
  std::optional<Matched> Match(std::span<const opline_id> steps,
                               std::span<const std::uint64_t> microseconds) const;

  int Read(const void* caller, timespec* time) override;

 private:
  struct Reading {
    const void* caller;
    std::int64_t asked_ns;
    std::int64_t given_ns;
  };
  std::vector<Reading> readings_;
};

class [[nodiscard]] XnnpackSteps : public ClockWatcher {
 public:
  // Unless `is_read`, nobody will ask XNNPACK for its times, so its readings are made to cost
  // nothing. Unless `records`, that is all that this does.
  XnnpackSteps(const XnnpackPlan& plan, bool records, bool is_read)
      : rest_(plan.readings), records_(records), is_read_(is_read) {}
  ~XnnpackSteps() override;

  // After the invocation. If not, its steps are wrong, and its run must not count.
  bool WentAsPlanned() const { return rest_.empty() && !has_strayed_; }

  int Read(const void* caller, timespec* time) override;

 private:
  std::span<const XnnpackPlan::Reading> rest_;
  bool records_;
  bool is_read_;
  bool has_strayed_ = false;
  opline_id open_ = 0;
};

}  // namespace opline::hook
