#pragma once

#include <span>

#include "analysis/report.h"
#include "analysis/series.h"
#include "analysis/timeline.h"
#include "exporters/sink.h"
#include "exporters/trace/labels.h"

namespace opline {

// The format of a trace viewer. Times count from the trace's beginning, so that a viewer's doubles
// lose nothing.
class TraceFormat {
 public:
  virtual ~TraceFormat() = default;

  virtual void WriteTitle(const std::string& title) = 0;
  // Tracks are numbered from 0, and described before their first use. `series` is null for slices.
  virtual void WriteTrack(std::size_t track, std::int32_t rank, const std::string& name,
                          const Series* series) = 0;
  // In order of their beginning, and the outer one first. More may follow for any track.
  virtual void WriteSlices(std::size_t track, std::span<const Slice> slices, Nanos origin,
                           TraceLabels& labels) = 0;
  virtual void WritePoint(std::size_t track, const Series& series, const Point& point) = 0;
};

// The counted runs of some reports, whose rows must be layers. It stops if the sink fails.
Status WriteTrace(std::span<const Report> reports, TraceFormat& format, const Sink& sink);

}  // namespace opline
