#include "kit/hook/load_timer.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

namespace opline::hook {
namespace {

// The process's count would have those of the program's other threads in it.
std::int64_t PageFaultsOfThread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

}  // namespace

LoadTimer::LoadTimer() { Skip(); }

void LoadTimer::Charge(std::uint32_t kind, std::string_view name) {
  auto phase = std::ranges::find_if(
      phases_, [&](const Phase& one) { return one.kind == kind && one.name == name; });
  if (phase == phases_.end()) phase = phases_.insert(phase, {kind, std::string(name)});
  phase->time -= mark_, page_faults_ -= faults_at_mark_;
  Skip();
  phase->time += mark_, page_faults_ += faults_at_mark_;
}

void LoadTimer::Skip() {
  faults_at_mark_ = PageFaultsOfThread();
  mark_ = MonotonicNow();
}

Nanos LoadTimer::total() const {
  Nanos sum{};
  for (const Phase& phase : phases_) sum += phase.time;
  return sum;
}

void LoadTimer::Describe(opline_id model) const {
  std::vector<opline_load_phase> phases;
  phases.reserve(phases_.size());
  for (const Phase& phase : phases_)
    phases.push_back({phase.kind, phase.name.c_str(), phase.time.count()});
  if (!phases.empty()) opline_describe_load(model, phases.data(), phases.size(), page_faults_);
}

}  // namespace opline::hook
