#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/output_file.h"
#include "driver/prepared_model.h"
#include "recorder/settings.h"

namespace opline {

struct RunOptions {
  // Its runs are not counted, so it may slow them.
  static constexpr std::uint32_t kUsualSampleHertz = 9973;

  ModelSetup setup;
  std::optional<std::size_t> runs;
  std::optional<std::size_t> warmup;
  std::uint32_t sample_hertz = kUsualSampleHertz;  // 0 takes no samples of the code.
  recorder::Settings settings;
  Tags tags;
  recorder::Command command;
};

// Profiles a model file into `file`. An error means that there is nothing to report, and that the
// file was not kept. The inner status is a failure part-way, whose recording is worth reading.
Result<Status> RunModel(const RunOptions& options, const DriverContext& context, OutputFile& file,
                        const OnProgress& on_progress);

}  // namespace opline
