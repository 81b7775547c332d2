#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "recorder/backends.h"
#include "recorder/instruments.h"
#include "recorder/listeners.h"

namespace opline::recorder {

// Starts and stops recordings with all that belongs to them, and sees the process through fork and
// exit. A forked child gets a new one: threads, listeners and backends do not follow it.
class Control {
 public:
  // Call it once, when the library is loaded.
  static void Install();
  static Control& Get();

  Status Start(const Settings& settings, bool from_environment = false);
  // Ends only a recording that the host started itself.
  Status Stop();
  void Reset();
  void AddInstrument(Instrument instrument);
  bool RegisterBackend(const std::string& name, opline_backend_offer offer, void* user);

  // Returns the counters that are now active. It does not wait for another caller, who may be
  // waiting for this thread to end.
  std::optional<std::set<std::uint32_t>> TrySelectCounters(const std::set<std::uint32_t>& ids,
                                                           std::uint32_t period_us);

  // The host's statics are destroyed in reverse order of construction. Call this after taking a
  // callback, and the callback is let go before anything made earlier is destroyed.
  static void LetGoAtExit();
  Listeners& listeners() { return listeners_; }

 private:
  Status End();
  void StartInstruments(Instruments instruments);
  void StopInstruments();

  std::recursive_mutex mutex_;
  std::atomic<bool> started_by_host_ = false;
  Listeners listeners_;
  Backends backends_;
  Instruments added_;
  Instruments running_;
  std::vector<InstrumentStack> whole_recording_;
};

}  // namespace opline::recorder
