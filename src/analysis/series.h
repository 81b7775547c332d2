#pragma once

#include <functional>
#include <string>

#include "analysis/counters.h"
#include "analysis/memory.h"
#include "analysis/outline.h"

namespace opline {

// An amount over time.
struct Series {
  std::string name;
  std::string unit;
  bool is_level = false;  // It holds until the next point. Otherwise it is since the last one.
};

// Finds the points of the memory in use, and of each counter whose values have times.
class SeriesReader {
 public:
  // They sort as they are shown.
  using Id = std::size_t;
  using OnPoint = std::function<void(Id series, const Point& point)>;

  explicit SeriesReader(const Profile& profile) : counters_(ListCounters(profile)) {}

  void Read(const Window& window, const OnPoint& on_point);
  Series Describe(Id series) const;

 private:
  CounterTable counters_;
  LiveBlocks blocks_;
};

}  // namespace opline
