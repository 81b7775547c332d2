#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/selection.h"

namespace opline {

// What the samples under some steps say of their code.
struct CodeSummary {
  struct Function {
    std::string name;
    double share;
  };

  double ShareOf(CodeKind kind) const {
    return static_cast<double>(by_kind[static_cast<std::size_t>(kind)]) /
           static_cast<double>(samples);
  }
  CodeKind commonest() const;
  // With fewer samples, a share may be off by more than a fifth.
  bool is_telling() const { return samples >= 20; }

  std::uint64_t samples = 0;  // At least one.
  std::array<std::uint64_t, kCodeKindNames.size()> by_kind{};
  std::vector<Function> functions;  // The few commonest that have a name.
};

// Counts the samples of each selection's steps.
class CodeTally {
 public:
  // The runs that were made only for samples are of no particular size or process.
  CodeTally(const Profile& profile, const Selections& selections, bool takes_extra_runs)
      : profile_(profile), selections_(selections), takes_extra_runs_(takes_extra_runs) {}

  void Add(const Window& window);
  std::optional<CodeSummary> Of(const Selection& selection, std::span<const StepId> steps) const;

 private:
  std::optional<std::uint32_t> SelectionOf(const CodeSample& sample) const;

  const Profile& profile_;
  const Selections& selections_;
  bool takes_extra_runs_;
  std::map<std::pair<std::uint32_t, StepId>, std::map<SiteId, std::uint64_t>>
      counts_;  // By selection.
};

}  // namespace opline
