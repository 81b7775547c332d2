#include "replay/sample_reader.h"

namespace opline::replay {

void SampleReader::SetLane(format::SourceId source, std::uint32_t thread, const Lanes::Lane* lane) {
  lane != nullptr ? void(threads_[SourceKey(source, thread)].lane = lane)
                  : void(threads_.erase(SourceKey(source, thread)));
}

void SampleReader::Emit(StepId step, RunId run, std::uint32_t site) {
  reading_.Emit(&Window::samples, {step, run, reading_.catalog.FindSite(site)}, run);
}

void SampleReader::Add(format::SourceId source, const format::Event& sample) {
  // Of a longer job, only the end is seen.
  constexpr std::size_t kMostWaiting = 4096;
  has_samples_ = true;
  reading_.catalog.FindSite(sample.detail());
  Thread& thread = threads_[SourceKey(source, sample.id)];
  const Place place = thread.lane != nullptr ? thread.lane->Current() : Place();
  if (place.step) return Emit(*place.step, place.run, sample.detail());
  if (thread.outside_steps.size() == kMostWaiting) thread.outside_steps.pop_front();
  thread.outside_steps.emplace_back(Nanos(sample.time_ns), sample.detail());
}

void SampleReader::AddJob(format::SourceId source, const Job& job) {
  if (!has_samples_ || !job.place.step) return;
  for (const Worker& worker : job.workers) {
    auto& waiting = threads_[SourceKey(source, worker.thread)].outside_steps;
    for (; !waiting.empty() && waiting.front().first <= worker.end(); waiting.pop_front()) {
      if (waiting.front().first >= worker.begin)
        Emit(*job.place.step, job.place.run, waiting.front().second);
    }
  }
}

}  // namespace opline::replay
