#pragma once

#include <opline/opline.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "base/units.h"

namespace opline::hook {

// Chooses the few runs whose memory is followed: one for each class of sizes, a fifth apart.
class SizeClasses {
 public:
  bool IsNew(std::uint64_t size) {
    return !ClassOf(size).exchange(true, std::memory_order_relaxed);
  }
  void Forget(std::uint64_t size) { ClassOf(size) = false; }

 private:
  std::atomic<bool>& ClassOf(std::uint64_t size);

  std::array<std::atomic<bool>, 256> seen_{};
};

// Follows the allocations of one run on one thread. The first step must begin inside the run.
class MemoryLedger {
 public:
  void BeginStep(opline_id step);
  void EndStep();
  void Allocate(const void* address, std::uint64_t bytes);
  void Release(const void* address);
  // The current step has written its result there. The runtime may have reused a block for that.
  void NoteResult(const void* address);
  // Nothing, if it saw no allocation: then the runtime has another allocator.
  void Describe(opline_id model);

 private:
  // A loop may run for very long.
  static constexpr std::size_t kMostSteps = 100'000;

  bool is_open() const { return !steps_.empty() && steps_.size() < kMostSteps; }
  std::uint32_t position() const { return static_cast<std::uint32_t>(steps_.size() - 1); }
  void AddPosition(opline_id step);

  // Many small blocks between a run's steps would scatter the runtime's own.
  std::pmr::monotonic_buffer_resource memory_{1 << 16};
  std::pmr::unsynchronized_pool_resource pool_{&memory_};
  std::pmr::unordered_map<const void*, opline_block> live_{&pool_};
  std::pmr::vector<opline_block> blocks_{&memory_};
  std::pmr::vector<opline_id> steps_{&memory_};
  std::pmr::vector<std::uint64_t> most_bytes_{&memory_};  // At any moment of each step.
  std::pmr::vector<opline_id> open_steps_{&memory_};
  bool has_left_step_ = false;  // The one at the last position.
  std::uint64_t bytes_ = 0;
  Nanos time_{};
};

}  // namespace opline::hook
