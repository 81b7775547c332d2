#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "replay/origins.h"

namespace opline {

// Gathers the work of host threads into jobs.
class JobReader {
 public:
  JobReader(Profile& profile, Origins& origins) : profile_(profile), origins_(origins) {}

  // A job that its caller reported. Returns its position.
  std::size_t AddJob(Job job, const Origin& origin);
  void AddWorker(std::size_t job, const Worker& worker);
  // A kernel that its thread marked. Those of one token and name make a job.
  void AddKernel(NameId name, const Worker& worker, const Origin& origin);
  void Finish(const TimelineBuilder& timeline);

 private:
  void CountNestedWorkOnce();

  Profile& profile_;
  Origins& origins_;
  std::deque<Origin> job_origins_;  // One for each of the profile's jobs.
  std::map<std::tuple<format::SourceId, std::uint32_t, NameId>, std::size_t> by_token_;
  bool has_kernels_ = false;
};

}  // namespace opline
