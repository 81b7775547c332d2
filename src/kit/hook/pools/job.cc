#include "kit/hook/pools/job.h"

#include <pthread.h>
#include <unistd.h>

#include <memory_resource>
#include <utility>
#include <vector>

#include "base/linux.h"

namespace opline::hook {
namespace {

[[gnu::constructor]] void ForgetThreadIdAtFork() {
  pthread_atfork(nullptr, nullptr, [] { g_job_thread.id = 0; });
}

std::uint32_t IdOf(JobThread& thread) {
  if (thread.id == 0) thread.id = ThreadId();
  return thread.id;
}

}  // namespace

bool Job::ShouldRecord() {
  return g_job_thread.job == nullptr && !g_job_thread.ignores && opline_is_recording() != 0;
}

Job::Ignore::Ignore(bool ignores) : ignored_(std::exchange(g_job_thread.ignores, ignores)) {}

Job::Ignore::~Ignore() { g_job_thread.ignores = ignored_; }

Job::Job(opline_id pool, opline_id name, std::uint32_t threads)
    : pool_(pool),
      name_(name),
      threads_(threads),
      serial_(++g_jobs_started),
      begin_(MonotonicNow()) {
  g_job_thread.job = this;
}

Job::~Job() {
  g_job_thread.job = nullptr;
  // Blocks on the heap, between a run's steps, would scatter the runtime's own.
  alignas(opline_worker) std::array<std::byte, kSeats * sizeof(opline_worker)> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::vector<opline_worker> workers(&memory);
  workers.reserve(seated_);
  for (std::size_t i = 0; i < std::min<std::size_t>(seated_, seats_.size()); ++i)
    workers.push_back(seats_[i].worker);
  for (Seat* seat = more_seats_; seat != nullptr; delete std::exchange(seat, seat->next))
    workers.push_back(seat->worker);
  opline_report_job(pool_, name_, begin_.count(), threads_ != 0 ? threads_ : seated_.load(),
                    workers.data(), times_unknown_ ? 0 : workers.size());
}

opline_worker* Job::AddWorker() {
  const std::uint32_t position = seated_.fetch_add(1, std::memory_order_relaxed);
  if (position < seats_.size()) return &seats_[position].worker;
  auto* seat = new Seat();
  seat->next = more_seats_.exchange(seat);
  return &seat->worker;
}

void Job::CreditCallerIfAlone() {
  if (seated_ != 0) return;
  const std::int64_t end = MonotonicNow().count();
  *AddWorker() = {IdOf(g_job_thread), begin_.count(), end, end - begin_.count()};
}

Job::Piece::Piece(Job& job, bool back_to_back)
    : thread_(g_job_thread),
      meter_(thread_.works ? nullptr : job.meter_),
      outer_(std::exchange(thread_.job, &job)),
      outer_works_(std::exchange(thread_.works, true)) {
  if (meter_ != nullptr) opline_meter_enter(meter_);
  if (thread_.seated_in != job.serial_) {
    thread_.seated_in = job.serial_;
    thread_.seat = job.AddWorker();
    begin_ns_ = MonotonicNow().count();
    *thread_.seat = {.thread = IdOf(thread_), .begin_ns = begin_ns_};
  } else {
    begin_ns_ = back_to_back ? thread_.seat->end_ns : MonotonicNow().count();
  }
  worker_ = thread_.seat;
}

Job::Piece::~Piece() {
  worker_->end_ns = MonotonicNow().count();
  worker_->busy_ns += worker_->end_ns - begin_ns_;
  if (meter_ != nullptr) opline_meter_leave(meter_);
  thread_.job = outer_;
  thread_.works = outer_works_;
}

Job::Wait::Wait() {
  JobThread& thread = g_job_thread;
  if (thread.job == nullptr || thread.seated_in != thread.job->serial_ || thread.waits) return;
  thread.waits = true;
  worker_ = thread.seat;
  begin_ = MonotonicNow();
}

Job::Wait::~Wait() {
  if (worker_ == nullptr) return;
  worker_->busy_ns -= (MonotonicNow() - begin_).count();
  g_job_thread.waits = false;
}

Job* Job::WorkedOn() { return g_job_thread.works ? g_job_thread.job : nullptr; }

bool Job::MarkTimesUnknown() { return !times_unknown_.exchange(true, std::memory_order_relaxed); }

}  // namespace opline::hook
