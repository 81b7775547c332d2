#pragma once

#include <deque>

#include "kit/import/trace_events/spans.h"

// What matters of a PyTorch trace's events, in little memory.
namespace opline::pytorch {

using trace_events::Span;

struct Launch {
  std::uint64_t correlation;
  Nanos time;
  std::uint32_t thread;
};

struct Copy {
  std::uint64_t correlation;
  Nanos begin;
  Nanos duration;
};

// A span's `what` is its name.
struct Events {
  Events() { names.Of(""); }  // So that the numbers can be a profile's.

  void Add(const trace_events::Event& event);
  static std::span<const std::string_view> Arguments();

  trace_events::Interner names;
  std::vector<Span> steps;  // The profiler's, which are runs to us.
  std::vector<Span> operators;
  std::vector<Span> modules;
  std::vector<Span> annotations;
  std::vector<Span> waits;
  std::vector<Launch> launches;
  // Their places are still to be found.
  std::deque<DeviceKernel> kernels;
  std::deque<std::uint64_t> correlations;  // By kernel.
  std::vector<Copy> copies;
  std::size_t without_times = 0;

 private:
  void AddKernel(const trace_events::Event& event, const Span& span, bool is_copy);

  trace_events::ThreadNumbers threads_;
  std::string label_;
};

}  // namespace opline::pytorch
