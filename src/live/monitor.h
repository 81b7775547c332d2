#pragma once

#include <functional>
#include <optional>
#include <string>

#include "collector/record_program.h"
#include "live/http/address.h"
#include "live/live_runs.h"
#include "live/slow_run_snapshots.h"

namespace opline::live {

struct MonitorOptions {
  std::optional<Address> metrics;
  SnapshotOptions snapshots;
  std::filesystem::path recording;
  std::uint32_t sample_every = 0;
  LinkProfile link;
  std::function<void(std::string_view)> say;
  std::function<void(std::string_view)> warn;
};

// Starts the process that serves metrics and saves slow runs. It is no part of the collector, so
// neither a request nor a full disk, nor its own death, can cost the recording anything.
Result<Companion> StartMonitor(const MonitorOptions& options);

// Keeps this process from taking a processor that the recorded program is using.
void GiveWayToOthers();

}  // namespace opline::live
