#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collector/inputs/inputs.h"
#include "collector/recording_file.h"
#include "recorder/settings.h"

namespace opline {

struct RunOptions {
  std::string model;
  InputOptions inputs;
  std::optional<std::size_t> runs;
  std::optional<std::size_t> warmup;
  int threads = 0;
  std::string backend = "cpu";
  std::string runtime_library;
  bool no_hook = false;
  recorder::Settings settings;
  std::vector<std::string> command_line;
};

struct RunProgress {
  std::string stage;
  std::optional<double> fraction;
};

// Profiles a model file into `file`. An error means that there is nothing to report, and that the
// file was not kept. The inner status is a failure part-way, whose recording is worth reading.
Result<Status> RunModel(const RunOptions& options, RecordingFile& file,
                        const std::function<void(const RunProgress&)>& on_progress);

}  // namespace opline
