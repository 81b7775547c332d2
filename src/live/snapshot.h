#pragma once

#include <optional>

#include "collector/output_file.h"
#include "format/history.h"

namespace opline::live {

// Writes the history of a program that runs on, and moves the file into place. `slow_run` is when
// the run began that it is taken for.
Status WriteSnapshot(const format::History& history, std::optional<Nanos> slow_run,
                     OutputFile& file);

}  // namespace opline::live
