#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/timeline_builder.h"
#include "runtimes/acl/import/measurements.h"

// From one test of the benchmark framework to a model, whichever printer wrote it.
namespace opline::acl {

// `header` is the text before the first test.
std::optional<std::size_t> IterationsIn(std::string_view header);

// A file can hold several tests. Each is a model.
class TestList {
 public:
  explicit TestList(Profile& profile) : profile_(profile) {}

  // The counters that are added from now on are this test's.
  ModelId Add(std::string_view name, std::string_view header);
  // Every counter shows in every model's report, so it gets its test's name.
  void Finish();

 private:
  Profile& profile_;
  std::map<std::string, int> uses_;
  std::vector<ModelId> owners_;  // By counter.
  ModelId last_{};
};

void AddRuns(const Measurements& measured, const json::Value& layer_data, ModelId model,
             Profile& profile, TimelineBuilder& timeline);
// For measurements whose one value is the mean over the runs.
void AddMeans(const Measurements& measured, ModelId model, Profile& profile);

Error NoTimes();

}  // namespace opline::acl
