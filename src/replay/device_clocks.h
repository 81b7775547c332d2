#pragma once

#include <map>
#include <optional>

#include "profile/details.h"

namespace opline::replay {

// Moves times from each device's clock to the host's.
class DeviceClocks {
 public:
  // The program read both clocks at once.
  void AddReading(NameId device, Nanos device_time, Nanos host_time);
  // A launch was queued at `device_time`, and its token taken at `host_time`.
  void AddLaunch(NameId device, Nanos device_time, Nanos host_time);
  // What to add to the device's times around this one. Empty if the clocks were never tied.
  std::optional<Nanos> OffsetAt(NameId device, Nanos device_time) const;

 private:
  // One tie for each stretch of the device's time. Stretches grow, so that they stay few.
  class Ties {
   public:
    struct Tie {
      Nanos device_time;
      Nanos offset;
    };
    using IsBetter = bool (*)(const Tie& one, const Tie& other);

    Ties(Nanos stretch, IsBetter is_better) : stretch_(stretch), is_better_(is_better) {}
    void Add(const Tie& tie);
    Nanos OffsetAt(Nanos device_time) const;

   private:
    void Keep(const Tie& tie);

    Nanos stretch_;
    IsBetter is_better_;
    std::map<std::int64_t, Tie> by_stretch_;
  };

  std::map<NameId, Ties> by_readings_;
  std::map<NameId, Ties> by_launches_;
};

}  // namespace opline::replay
