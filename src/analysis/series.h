#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/counters.h"

namespace opline {

struct Point {
  Nanos time;
  double value;
};

// An amount over time.
struct Series {
  std::string name;
  std::string unit;
  bool is_level = false;      // It holds until the next point. Otherwise it is since the last one.
  std::vector<Point> points;  // In order of time.
};

// Memory in use, and each counter whose samples have times, over the whole recording.
std::vector<Series> BuildSeries(const Profile& profile, const CounterTable& counters);

// At most so many, with the lowest and the highest of every stretch, so that no peak is lost.
std::vector<Point> Thin(std::span<const Point> points, std::size_t most);

}  // namespace opline
