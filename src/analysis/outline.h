#pragma once

#include <map>
#include <span>
#include <vector>

#include "base/units.h"

// Few points that draw like many: the lowest and the highest of every stretch, so no peak is lost.
namespace opline {

struct Point {
  Nanos time;
  double value;
};

// At most so many of some points, which are in order of time.
std::vector<Point> Thin(std::span<const Point> points, std::size_t most);

// The same for points that come one by one, in any order.
class Outline {
 public:
  // It keeps about twice as many points.
  explicit Outline(std::size_t most_stretches) : most_stretches_(most_stretches) {}

  void Add(const Point& point);
  // In order of time, with the first and the last.
  std::vector<Point> Points() const;
  // For points at whole numbers from 1 to `last`, where those that were not given are 0.
  std::vector<Point> PointsWithZeros(std::int64_t last) const;

 private:
  struct Stretch {
    void Merge(const Stretch& other);

    Point low;
    Point high;
    std::int64_t count;
  };

  void Keep(const Stretch& stretch);

  std::size_t most_stretches_;
  int width_bits_ = 0;
  std::map<std::int64_t, Stretch> stretches_;
  Point first_{Nanos::max(), 0};
  Point last_{Nanos::min(), 0};
};

}  // namespace opline
