#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include "kit/import/trace_events/spans.h"

// What matters of a PyTorch trace's events, in little memory.
namespace opline::pytorch {

using trace_events::Span;

struct Launch {
  std::uint64_t correlation;
  Nanos time;
  std::uint32_t thread;
  bool gives_global_size = false;  // In the place of a grid of blocks.
};

struct Copy {
  std::uint64_t correlation;
  Nanos begin;
  Nanos duration;
  bool blocks_its_caller;  // Even if that is called asynchronous.
};

// A call that blocks only if its copy says so.
struct CopyCall {
  std::uint64_t correlation;
  Span span;
};

inline constexpr std::size_t kDeepest = 64;

inline void SortOutermostFirst(std::vector<Span>& spans) {
  const auto before = [](const Span& a, const Span& b) {
    return std::tie(a.thread, a.begin, b.end) < std::tie(b.thread, b.begin, a.end);
  };
  if (!std::is_sorted(spans.begin(), spans.end(), before))
    std::stable_sort(spans.begin(), spans.end(), before);
}

inline bool Encloses(const Span& outer, const Span& inner) {
  return outer.thread == inner.thread && outer.begin <= inner.begin && inner.end <= outer.end;
}

// Bytes that were allocated or, if negative, released.
struct Allocation {
  Nanos time;
  std::uint32_t thread;
  NameId device;
  std::uint64_t address;
  std::int64_t bytes;
};

// A span's `what` is its name, and an operator's is its call.
struct Events {
  Events() { names.Of(""); }  // So that the numbers can be a profile's.

  void Add(const trace_events::Event& event);
  static std::span<const std::string_view> Arguments();
  // After the last event. It takes out those whose times are impossible, and notes what is unused.
  void Finish(Profile& profile);

  trace_events::Interner names;
  trace_events::Interner calls;  // As TracedCall packs them.
  std::vector<Span> steps;       // The profiler's, which are runs to us.
  std::vector<Span> operators;
  std::vector<Span> modules;
  std::vector<Span> annotations;
  std::vector<Span> waits;
  std::vector<Launch> launches;
  // Their places are still to be found, and their global size is their grid.
  std::deque<DeviceKernel> kernels;
  std::deque<std::uint64_t> correlations;  // By kernel.
  std::vector<std::uint64_t> unmeasured;   // The correlations of the kernels that were taken out.
  std::vector<Copy> copies;
  std::vector<Allocation> allocations;
  std::size_t without_times = 0;

 private:
  void AddAllocation(const trace_events::Event& event);
  void AddCall(const trace_events::Event& event, Span span);
  void AddKernel(const trace_events::Event& event, const Span& span);
  void AddCopy(const trace_events::Event& event, const Span& span);
  void FindBlockingCopies();
  void DropImpossibleTimes(Profile& profile);

  trace_events::ThreadNumbers threads_;
  std::string label_;
  std::vector<CopyCall> copy_calls_;
  std::map<std::string, std::size_t, std::less<>> unknown_;  // Spans, by category.
};

}  // namespace opline::pytorch
