#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace opline::recorder {

// The stock listener's numbers. Durations go into buckets 1/64 of an octave wide, so an id takes a
// few thousand counts at most, however long the program runs.
class Statistics {
 public:
  explicit Statistics(std::uint32_t warmup) : warmup_(warmup) {}

  void Add(const opline_event& event);
  void Reset();
  void Reset(opline_id id) { series_.erase(id); }
  std::optional<opline_summary> Query(opline_id id) const;
  std::string Report() const;

 private:
  struct Series {
    std::string name;
    std::uint64_t seen = 0;
    std::uint64_t count = 0;
    std::int64_t last = 0;
    std::int64_t min = INT64_MAX;
    std::int64_t max = 0;
    double sum = 0;
    std::map<std::int64_t, std::uint64_t> buckets;  // By their middle.
  };

  std::uint32_t warmup_;
  std::map<opline_id, Series> series_;
  std::uint64_t dropped_ = 0;
};

}  // namespace opline::recorder
