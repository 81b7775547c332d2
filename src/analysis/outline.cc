#include "analysis/outline.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace opline {
namespace {

void AppendInOrder(const Point& a, const Point& b, std::vector<Point>& points) {
  points.push_back(b.time < a.time ? b : a);
  if (a.time != b.time || a.value != b.value) points.push_back(b.time < a.time ? a : b);
}

}  // namespace

std::vector<Point> Thin(std::span<const Point> points, std::size_t most) {
  if (points.size() <= most) return {points.begin(), points.end()};
  const std::size_t stretches = std::max<std::size_t>(most / 2, 2) - 1;
  std::vector<Point> kept = {points.front()};
  const std::span inner = points.subspan(1, points.size() - 2);
  for (std::size_t i = 0; i < stretches; ++i) {
    const std::size_t begin = i * inner.size() / stretches;
    const std::span stretch = inner.subspan(begin, (i + 1) * inner.size() / stretches - begin);
    if (stretch.empty()) continue;
    const auto [low, high] =
        std::minmax_element(stretch.begin(), stretch.end(),
                            [](const Point& a, const Point& b) { return a.value < b.value; });
    kept.push_back(*std::min(low, high));
    if (low != high) kept.push_back(*std::max(low, high));
  }
  kept.push_back(points.back());
  return kept;
}

void Outline::Stretch::Merge(const Stretch& other) {
  if (std::tie(other.low.value, other.low.time) < std::tie(low.value, low.time)) low = other.low;
  if (std::tie(other.high.value, other.high.time) > std::tie(high.value, high.time))
    high = other.high;
  count += other.count;
}

void Outline::Keep(const Stretch& stretch) {
  const std::size_t before = stretches_.size();
  const auto kept =
      stretches_.try_emplace(stretches_.end(), stretch.low.time.count() >> width_bits_, stretch);
  if (stretches_.size() == before) kept->second.Merge(stretch);
}

void Outline::Add(const Point& point) {
  if (point.time < first_.time) first_ = point;
  if (point.time >= last_.time) last_ = point;
  if (!stretches_.empty() && stretches_.rbegin()->first == point.time.count() >> width_bits_)
    return stretches_.rbegin()->second.Merge({point, point, 1});
  for (Keep({point, point, 1}); stretches_.size() > most_stretches_;) {
    ++width_bits_;
    for (const auto& [key, stretch] : std::exchange(stretches_, {})) Keep(stretch);
  }
}

std::vector<Point> Outline::Points() const {
  std::vector<Point> points;
  for (const auto& [key, stretch] : stretches_) AppendInOrder(stretch.low, stretch.high, points);
  if (points.empty()) return points;
  if (points.front().time != first_.time) points.insert(points.begin(), first_);
  if (points.back().time != last_.time || points.back().value != last_.value)
    points.push_back(last_);
  return points;
}

std::vector<Point> Outline::PointsWithZeros(std::int64_t last) const {
  std::vector<Point> points;
  std::int64_t next = 1;
  const auto add_zeros_before = [&](std::int64_t end) {
    if (next < end) AppendInOrder({Nanos(next), 0}, {Nanos(end - 1), 0}, points);
  };
  for (const auto& [key, stretch] : stretches_) {
    const std::int64_t begin = std::max<std::int64_t>(key << width_bits_, 1);
    const std::int64_t end = std::min((key + 1) << width_bits_, last + 1);
    add_zeros_before(begin);
    AppendInOrder(stretch.count < end - begin ? Point{Nanos(begin), 0} : stretch.low, stretch.high,
                  points);
    next = end;
  }
  add_zeros_before(last + 1);
  return points;
}

}  // namespace opline
