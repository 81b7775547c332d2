#pragma once

#include <opline/opline.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "base/units.h"
#include "kit/hook/shared_state.h"

namespace opline::hook {

// One call of a pool. Its workers only add up their times; the caller records them all at the end.
// So a job costs a few events however many pieces it has, and workers need no rings.
class Job {
 public:
  // A job inside another is part of that one's work.
  static bool ShouldRecord();

  // With `threads` 0, the pool is as large as the number of workers that turn up.
  Job(opline_id pool, opline_id name, std::uint32_t threads);
  Job(const Job&) = delete;
  ~Job();

  // Lives while the calling thread does a piece of the job.
  class [[nodiscard]] Piece {
   public:
    // If a thread's pieces are `back_to_back`, one reading of the clock serves for each.
    explicit Piece(Job& job, bool back_to_back = false);
    Piece(const Piece&) = delete;
    ~Piece();

   private:
    JobThread& thread_;
    opline_meter* meter_;
    Job* outer_;
    bool outer_works_;
    opline_worker* worker_;
    std::int64_t begin_ns_;
  };

  // Lives while the calling thread waits for the other workers of its job, if it has one.
  class [[nodiscard]] Wait {
   public:
    Wait();
    Wait(const Wait&) = delete;
    ~Wait();

   private:
    opline_worker* worker_ = nullptr;
    Nanos begin_{};
  };

  // While one lives, the calling thread's jobs are left to a hook that knows more of them.
  class [[nodiscard]] Ignore {
   public:
    explicit Ignore(bool ignores);
    Ignore(const Ignore&) = delete;
    ~Ignore();

   private:
    bool ignored_;
  };

  // If no piece of it was done, the pool has had the caller do all of it.
  void CreditCallerIfAlone();

  // The job of which the calling thread is doing a piece, if any.
  static Job* WorkedOn();
  // Some of its work runs where we cannot see it. Returns whether that is news.
  bool MarkTimesUnknown();

 private:
  static constexpr std::size_t kSeats = 64;

  // A cache line each, as workers write to them for every piece.
  struct alignas(64) Seat {
    opline_worker worker;
    Seat* next;
  };

  opline_worker* AddWorker();

  opline_id pool_;
  opline_id name_;
  std::uint32_t threads_;
  std::uint64_t serial_;
  opline_meter* meter_ = opline_current_meter();
  Nanos begin_;
  std::atomic<bool> times_unknown_ = false;
  std::atomic<std::uint32_t> seated_ = 0;
  std::atomic<Seat*> more_seats_ = nullptr;  // Owned.
  std::array<Seat, kSeats> seats_;
};

}  // namespace opline::hook
