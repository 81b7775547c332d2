#include "recorder/stats.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/log_buckets.h"
#include "base/strings.h"

namespace opline::recorder {
namespace {

std::string Right(const std::string& text) {
  constexpr std::size_t kWidth = 12;
  return std::string(kWidth - std::min(text.size(), kWidth - 1), ' ') + text;
}

// By hand, because printf would follow the host's locale.
std::string Micros(std::int64_t ns) {
  return Right(std::to_string(ns / 1000) + "." + std::to_string(1000 + ns % 1000).substr(1));
}

}  // namespace

void Statistics::Add(const opline_event& event) {
  if (event.kind == OPLINE_EVENT_DROPS) {
    dropped_ += event.count;
    return;
  }
  Series& series = series_[event.id];
  if (series.seen++ == 0) series.name = event.name;
  if (series.seen <= warmup_) return;
  const std::int64_t duration = std::max<std::int64_t>(event.duration_ns, 0);
  ++series.count;
  series.last = duration;
  series.min = std::min(series.min, duration);
  series.max = std::max(series.max, duration);
  series.sum += static_cast<double>(duration);
  ++series.buckets[MiddleOfBucket(BucketOf(duration))];
}

void Statistics::Reset() {
  series_.clear();
  dropped_ = 0;
}

std::optional<opline_summary> Statistics::Query(opline_id id) const {
  const auto found = series_.find(id);
  if (found == series_.end() || found->second.count == 0) return std::nullopt;
  const Series& series = found->second;
  const auto percentile = [&](std::uint64_t percent) {
    auto bucket = series.buckets.begin();
    for (std::uint64_t below = bucket->second; below * 100 < series.count * percent;) {
      below += (++bucket)->second;
    }
    return std::clamp(bucket->first, series.min, series.max);
  };
  return opline_summary{sizeof(opline_summary),
                        series.count,
                        series.last,
                        series.min,
                        series.max,
                        std::llround(series.sum / static_cast<double>(series.count)),
                        percentile(50),
                        percentile(90),
                        percentile(99)};
}

std::string Statistics::Report() const {
  std::vector<std::pair<double, opline_id>> by_time;
  for (const auto& [id, series] : series_) by_time.emplace_back(-series.sum, id);
  std::sort(by_time.begin(), by_time.end());
  std::string text = Right("count");
  for (const char* title : {"last", "min", "median", "mean", "p90", "p99", "max"}) {
    text += Right(std::string(title) + " us");
  }
  text += "  name\n";
  for (const auto& [time, id] : by_time) {
    std::string name = series_.at(id).name;
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
    const std::optional<opline_summary> s = Query(id);
    text += Right(std::to_string(s ? s->count : 0));
    if (s) {
      for (const auto ns :
           {s->last_ns, s->min_ns, s->median_ns, s->mean_ns, s->p90_ns, s->p99_ns, s->max_ns}) {
        text += Micros(ns);
      }
    }
    text += "  " + name + (s ? "\n" : " (still warming up)\n");
  }
  return dropped_ > 0 ? text + Count(dropped_, "event") + " dropped\n" : text;
}

}  // namespace opline::recorder
