#pragma once

#include <opline/opline.h>

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "recorder/background.h"
#include "recorder/settings.h"

namespace opline::recorder {

inline constexpr std::uint32_t kShortestPeriodUs = 100;

class Backend;

// The profiling service: offers each backend a handle, and activates, polls and releases contexts.
// The caller lets one thread in at a time.
class Backends {
 public:
  // `settings` are those of the recording in progress, if any.
  bool Register(const std::string& name, opline_backend_offer offer, void* user,
                const std::optional<Settings>& settings);
  void Activate(const Settings& settings);
  // Replaces the choice of counters. Returns those that their backends accepted.
  std::set<std::uint32_t> Select(const std::set<std::uint32_t>& ids, std::uint32_t period_us);
  // Polls once more, so that no change goes unreported.
  void Deactivate();
  void Release();

 private:
  void Activate(Backend& backend, const Settings& settings);
  void StartPolling(std::uint32_t period_us);
  void Poll();

  std::mutex mutex_;  // Against the polling thread.
  std::vector<std::shared_ptr<Backend>> backends_;
  std::unique_ptr<BackgroundThread> poller_;
};

}  // namespace opline::recorder
