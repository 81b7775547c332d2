#pragma once

#include "analysis/diff/tuning.h"
#include "driver/prepared_model.h"

namespace opline {

struct TuneOptions {
  ModelSetup setup;
  std::optional<std::size_t> rounds;
  std::uint32_t longest_ms = 0;       // Of each comparison. 0 for the default.
  std::optional<std::string> output;  // Written only if a change to the model gained.
  bool accepts_int8 = false;          // Though it changes the outputs.
};

Result<Tuning> Tune(const TuneOptions& options, const DriverContext& context,
                    const OnProgress& on_progress);

}  // namespace opline
