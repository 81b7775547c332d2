#pragma once

#include "base/units.h"
#include "runtimes/llama/hook/abi.h"

// How long each thread of the CPU backend works on a part of a graph, and how long it waits at
// barriers. Workers only add up their times; the thread that started them records them all.
namespace opline::llama {

// Workers call these.
void JoinTeam(const Worker& worker);
void EnterBarrier(Handle pool);
void LeaveBarrier();

// Lives, on the thread that starts them, while the workers run.
class [[nodiscard]] TeamWork {
 public:
  TeamWork();
  TeamWork(const TeamWork&) = delete;
  ~TeamWork();

 private:
  Nanos begin_;
  std::uint64_t begin_ticks_;
};

}  // namespace opline::llama
