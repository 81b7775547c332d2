#pragma once

#include <opline/opline.h>

#include "kit/runner/serve.h"

namespace opline::runner {

// For a runner that has no other way to time steps.
inline Status RequireHook(const LoadRequest& request) {
  if (!request.why_no_hook) return {};
  return Error{"--no-hook is for runtimes whose own profiler opline can drive", "leave it out"};
}

// Times one run of a runtime that hooks record. `flags` are what the hook gives to its runs.
Result<Nanos> TimeHookedRun(RunMode mode, std::uint32_t& flags, const auto& run) {
  flags = mode == RunMode::kWarmup ? OPLINE_RUN_WARMUP : 0;
  opline_set_enabled(mode != RunMode::kUnprofiled ? 1 : 0);
  const Nanos begin = MonotonicNow();
  const Status status = run();
  const Nanos end = MonotonicNow();
  opline_set_enabled(1);
  if (!status) return status.error();
  return end - begin;
}

}  // namespace opline::runner
