#pragma once

#include <optional>
#include <vector>

#include "analysis/scopes.h"

namespace opline {

// Where a program's time goes between its scopes and its models. Every run counts, as the program
// waited for each.
struct Pipeline {
  struct Share {
    ModelId model;
    Nanos time;
  };

  Nanos span{};            // From the beginning of the first run or scope to the end of the last.
  Nanos outside_models{};  // In which no run was under way.
  std::vector<Share> models{};  // The costliest first.
  std::vector<ScopeRow> rows{};
  std::size_t hidden_rows = 0;
};

class PipelineBuilder {
 public:
  PipelineBuilder(const Profile& profile, const Selections& selections);

  // It has several models or runs in scopes, and no run is missing.
  bool is_wanted() const { return is_wanted_; }
  void Add(const Window& window);
  std::optional<Pipeline> Finish();

 private:
  const Profile& profile_;
  ScopeTree tree_;
  bool is_wanted_ = false;
  Nanos begin_ = Nanos::max();
  Nanos end_ = Nanos::min();
};

}  // namespace opline
