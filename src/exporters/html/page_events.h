#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/report.h"
#include "analysis/series.h"
#include "analysis/timeline.h"

// The few events that the page draws, out of however many there are.
namespace opline {

// An outline with room for so many stretches loses nothing that a chart could show.
inline constexpr std::size_t kExactPoints = 4096;

struct DrawnSeries {
  Series series;
  std::vector<Point> points;  // In order of time.
};

struct DrawnRun {
  std::size_t position = 0;        // Among the counted runs, or 0 where there are none.
  std::vector<std::string> roles;  // What is special about it.
  Timeline timeline{};
  std::vector<std::vector<Point>> points{};  // For each of the series.
};

struct PageEvents {
  std::vector<DrawnSeries> series;  // Over the whole recording.
  // For each report: the median, the slowest and the fastest run, and others as there is room.
  std::vector<std::vector<DrawnRun>> timelines;
};

Result<PageEvents> GatherPageEvents(std::span<const Report> reports);

}  // namespace opline
