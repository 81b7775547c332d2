#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "analysis/report.h"
#include "analysis/series.h"
#include "analysis/timeline.h"

namespace opline {

// What the formats of trace viewers share: the counted runs of some reports, with their words.
class Trace {
 public:
  using Value = std::variant<std::string, std::int64_t>;
  using Arguments = std::vector<std::pair<std::string, Value>>;
  struct Label {
    std::string name;
    std::string category;
    Arguments arguments;
  };

  // Their rows must be layers.
  explicit Trace(std::span<const Report> reports);

  const std::string& title() const { return title_; }
  const Timeline& timeline() const { return timeline_; }
  const std::vector<Series>& series() const { return series_; }
  // From the trace's beginning, so that a viewer's doubles lose nothing.
  std::int64_t Time(Nanos time) const { return (time - timeline_.begin).count(); }
  Label LabelOf(const Slice& slice) const;

 private:
  void LabelSteps(const Report& report);
  Label OfRun(const Run& run) const;
  Label OfKernel(const DeviceKernel& kernel) const;
  Label OfWork(NameId name, const char* category, const Place& place) const;

  const Profile& profile_;
  std::string title_;
  Timeline timeline_;
  std::vector<Series> series_;
  IdVector<StepId, Label> steps_;
};

}  // namespace opline
