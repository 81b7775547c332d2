#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "analysis/report.h"
#include "analysis/timeline.h"

namespace opline {

// The words that trace viewers show for a slice.
class TraceLabels {
 public:
  using Value = std::variant<std::string, std::int64_t>;
  struct Label {
    std::string name;
    std::string category;
    std::vector<std::pair<std::string, Value>> arguments;
  };

  explicit TraceLabels(std::span<const Report> reports);

  // It lasts until the next call.
  const Label& Of(const Slice& slice);

 private:
  void LabelSteps(const Report& report);
  Label OfRun(const Run& run) const;
  Label OfKernel(const DeviceKernel& kernel) const;
  Label OfWork(NameId name, const char* category, const Place& place) const;

  const Profile& profile_;
  IdVector<StepId, Label> steps_;
  bool has_several_models_;
  Label last_;
};

}  // namespace opline
