#include "runtimes/llama/hook/team.h"

#include <opline/opline.h>

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "base/linux.h"
#include "kit/hook/lock.h"

namespace opline::llama {
namespace {

constexpr int kMostThreads = 512;

// A worker writes its own before a barrier, so the starter can read them all after the last one.
struct alignas(64) Seat {
  std::atomic<std::uint64_t> serial;  // It changes when the seat is given up.
  std::uint64_t busy_ticks;
  std::uint32_t thread;
};

struct Team {
  std::atomic<Handle> pool;
  std::array<Seat, kMostThreads> seats;
};

struct Member {
  Team* team = nullptr;
  Seat* seat = nullptr;
  std::uint64_t serial = 0;
  std::uint64_t since_ticks = 0;
  int count = 0;
  std::uint32_t thread = 0;

  bool IsSeated() const {
    return seat != nullptr && seat->serial.load(std::memory_order_relaxed) == serial;
  }
};

constinit std::array<Team, 16> g_teams{};
constinit std::atomic<int> g_watched = 0;
constinit thread_local Member g_member;

Team* TeamOf(Handle pool) {
  const auto find = [](Handle wanted) {
    return std::find_if(g_teams.begin(), g_teams.end(),
                        [&](const Team& team) { return team.pool == wanted; });
  };
  if (auto* team = find(pool); team != g_teams.end()) return team;
  const hook::Lock<Team> lock;
  auto* team = find(pool);
  if (team == g_teams.end()) team = find(nullptr);
  if (team == g_teams.end()) return nullptr;
  team->pool = pool;
  return team;
}

}  // namespace

void JoinTeam(const Worker& worker) {
  if (worker.count < 2) return;
  Member& member = g_member;
  if (member.IsSeated() || g_watched.load(std::memory_order_relaxed) == 0) return;
  if (worker.count > kMostThreads || worker.position < 0 || worker.position >= worker.count) return;
  member.team = TeamOf(worker.pool);
  if (member.team == nullptr) return;
  if (member.thread == 0) member.thread = ThreadId();
  member.seat = &member.team->seats[worker.position];
  member.seat->thread = member.thread;
  member.serial = member.seat->serial.load(std::memory_order_relaxed);
  member.count = worker.count;
  member.since_ticks = opline_internal_ticks();
}

void EnterBarrier(Handle pool) {
  const Member& member = g_member;
  // If the pool is not the one that we read, a Worker has another layout, and no time is counted.
  if (member.IsSeated() && member.team->pool.load(std::memory_order_relaxed) == pool)
    member.seat->busy_ticks += opline_internal_ticks() - member.since_ticks;
}

void LeaveBarrier() {
  Member& member = g_member;
  if (member.IsSeated()) member.since_ticks = opline_internal_ticks();
}

TeamWork::TeamWork() : begin_(MonotonicNow()), begin_ticks_(opline_internal_ticks()) {
  ++g_watched;
}

TeamWork::~TeamWork() {
  static const opline_id kPool = opline_name("ggml"), kName = opline_name("graph");
  --g_watched;
  const Member& member = g_member;
  if (!member.IsSeated()) return;
  const auto ticks = static_cast<double>(opline_internal_ticks() - begin_ticks_);
  const Nanos end = MonotonicNow();
  std::vector<opline_worker> workers;
  for (Seat& seat : std::span(member.team->seats).first(member.count)) {
    const double share =
        std::min(static_cast<double>(std::exchange(seat.busy_ticks, 0)) / ticks, 1.0);
    if (share > 0)
      workers.push_back(
          {seat.thread, begin_.count(), end.count(),
           static_cast<std::int64_t>(share * static_cast<double>((end - begin_).count()))});
    ++seat.serial;
  }
  member.team->pool = nullptr;
  if (!workers.empty())
    opline_report_job(kPool, kName, begin_.count(), member.count, workers.data(), workers.size());
}

}  // namespace opline::llama
