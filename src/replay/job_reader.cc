#include "replay/job_reader.h"

#include <algorithm>

namespace opline::replay {

void JobReader::SetLane(std::uint32_t thread, const Lanes::Lane* lane) {
  if (measures_workers_) threads_[thread].lane = lane;
}

void JobReader::NoteTimeInSteps(const Execution& execution) {
  Coverage& in_steps = threads_[execution.thread].in_steps;
  in_steps.Add(execution.begin, execution.end());
  in_steps.Condense(execution.end() - reading_.hindsight.longest_job);
}

void JobReader::NoteDuration(Nanos duration) {
  if (!reading_.is_first_survey()) return;
  Nanos& longest = reading_.survey->hindsight.longest_job;
  longest = std::max(longest, duration);
}

Nanos JobReader::InSteps(Thread& thread, Nanos begin, Nanos end) {
  const std::optional<Nanos> since =
      thread.lane != nullptr ? thread.lane->InStepSince() : std::nullopt;
  const Nanos still_open = std::clamp(since.value_or(end), begin, end);
  return end - still_open +
         (still_open > begin ? thread.in_steps.Within(begin, still_open) : Nanos(0));
}

void JobReader::Measure(Worker& worker, Nanos now) {
  if (reading_.is_first_survey()) reading_.survey->hindsight.has_workers = true;
  if (!measures_workers_) return;
  Thread& thread = threads_[worker.thread];
  worker.in_steps = InSteps(thread, worker.begin, worker.end());
  // A runtime may mark kernels of its own inside the jobs that a hook sees, or inside each other.
  if (!reading_.hindsight.has_marked_kernels) return;
  worker.busy -= std::min(worker.busy, thread.in_jobs.Within(worker.begin, worker.end()));
  thread.in_jobs.Add(worker.begin, worker.end());
  thread.in_jobs.Condense(now - reading_.hindsight.longest_job);
}

void JobReader::MeasureCaller(Job& job) {
  NoteDuration(job.duration);
  if (measures_workers_ && job.caller)
    job.caller_in_steps = InSteps(threads_[*job.caller], job.begin, job.begin + job.duration);
}

void JobReader::AddKernel(format::SourceId source, std::uint32_t token, NameId name, Worker worker,
                          const Origin& origin) {
  constexpr std::size_t kMostOpenTokens = 4096, kMostOpenWorkers = 1 << 17;
  if (reading_.is_first_survey()) reading_.survey->hindsight.has_marked_kernels = true;
  NoteDuration(worker.duration);
  Measure(worker, worker.end());
  const auto new_job = [&] {
    Job job{.name = name, .place = origin.place, .begin = worker.begin, .workers = {worker}};
    if (!job.place.step && job.place.run == kNoRun)
      job.place.run = reading_.RunAround({ProcessId{source}}, job.begin);
    return job;
  };
  if (token == 0) return Emit(new_job());
  const auto [entry, is_new] = open_jobs_.try_emplace(SourceKey(source, token));
  if (is_new) open_tokens_.push_back(entry->first);
  std::vector<Job>& jobs = entry->second;
  const auto job =
      std::find_if(jobs.begin(), jobs.end(), [&](const Job& one) { return one.name == name; });
  job == jobs.end() ? jobs.push_back(new_job()) : job->workers.push_back(worker);
  ++open_workers_;
  while (open_tokens_.size() > kMostOpenTokens || open_workers_ > kMostOpenWorkers)
    EmitOldestToken();
}

void JobReader::EmitOldestToken() {
  auto oldest = open_jobs_.extract(open_tokens_.front());
  open_tokens_.pop_front();
  for (Job& job : oldest.mapped()) {
    open_workers_ -= job.workers.size();
    Emit(std::move(job));
  }
}

void JobReader::Finish() {
  while (!open_tokens_.empty()) EmitOldestToken();
}

}  // namespace opline::replay
