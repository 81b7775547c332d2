#include "replay/job_reader.h"

#include <algorithm>

namespace opline {

std::size_t JobReader::AddJob(Job job, const Origin& origin) {
  profile_.held.jobs.push_back(std::move(job));
  job_origins_.push_back(origin);
  return profile_.held.jobs.size() - 1;
}

void JobReader::AddWorker(std::size_t job, const Worker& worker) {
  profile_.held.jobs[job].workers.push_back(worker);
  origins_.AddWorker(worker, job_origins_[job]);
}

void JobReader::AddKernel(NameId name, const Worker& worker, const Origin& origin) {
  has_kernels_ = true;
  std::size_t job = profile_.held.jobs.size();
  if (origin.token != 0)
    job = by_token_.try_emplace({origin.source, origin.token, name}, job).first->second;
  if (job == profile_.held.jobs.size()) AddJob({.name = name, .begin = worker.begin}, origin);
  profile_.held.jobs[job].workers.push_back(worker);
}

// A runtime may mark kernels of its own inside the jobs that a hook sees, or inside each other.
void JobReader::CountNestedWorkOnce() {
  std::vector<Worker*> all;
  for (Job& job : profile_.held.jobs) {
    for (Worker& worker : job.workers) all.push_back(&worker);
  }
  std::stable_sort(all.begin(), all.end(), [](const Worker* a, const Worker* b) {
    return std::tie(a->thread, a->begin, b->duration) < std::tie(b->thread, b->begin, a->duration);
  });
  std::vector<Worker*> open;
  for (Worker* worker : all) {
    while (!open.empty() && (open.back()->thread != worker->thread ||
                             open.back()->begin + open.back()->duration <= worker->begin))
      open.pop_back();
    if (!open.empty()) open.back()->busy -= std::min(open.back()->busy, worker->duration);
    open.push_back(worker);
  }
}

void JobReader::Finish(const TimelineBuilder& timeline) {
  if (has_kernels_) CountNestedWorkOnce();
  for (std::size_t i = 0; i < profile_.held.jobs.size(); ++i) {
    Job& job = profile_.held.jobs[i];
    job.place = origins_.Resolve(job_origins_[i]).place;
    if (!job.caller && !job.place.step && job.place.run == kNoRun)
      job.place.run = timeline.RunAround(job_origins_[i].source, job.begin, job.begin);
  }
}

}  // namespace opline
