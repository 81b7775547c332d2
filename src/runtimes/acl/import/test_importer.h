#pragma once

#include "profile/timeline_builder.h"
#include "runtimes/acl/import/measurements.h"

// From one test of the benchmark framework to a model, whichever printer wrote it.
namespace opline::acl {

// `header` is the text before the first test.
std::optional<std::size_t> IterationsIn(std::string_view header);
Model ModelOfTest(std::string_view name, std::string_view header);

void AddRuns(const Measurements& measured, const json::Value& layer_data, ModelId model,
             Profile& profile, TimelineBuilder& timeline);
// For measurements whose one value is the mean over the runs.
void AddMeans(const Measurements& measured, ModelId model, Profile& profile);

Error NoTimes();

}  // namespace opline::acl
