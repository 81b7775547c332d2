#pragma once

#include <vector>

#include "analysis/selection.h"
#include "analysis/statistics.h"

namespace opline {

// How fast a language model went in one phase.
struct TokenRate {
  struct Range {
    std::int64_t least;  // Tokens before the run's.
    std::int64_t most;
    std::size_t runs;
    Stats wall;
  };

  NameId phase = kNoName;
  std::size_t runs = 0;
  std::int64_t tokens = 0;
  std::int64_t fewest = INT64_MAX;  // In a run.
  std::int64_t most = 0;
  Nanos time{};  // In which at least one run was under way.
  bool runs_overlap = false;
  std::optional<Stats> first_token;  // For prefill: from the beginning of a prompt to its end.
  std::vector<Range> by_context;     // For decoding. Neighbours are merged until they are few.

  double per_second() const {
    return 1e9 * static_cast<double>(tokens) / static_cast<double>(time.count());
  }
};

// For each phase whose runs say how many tokens they were given.
std::vector<TokenRate> SummarizeTokens(const Profile& profile, const Selection& selection);

// "tokens", unless the model says otherwise.
std::string ItemsName(const Model& model);
// In the manner of InputsText: "tokens=128".
std::string ItemsText(const Model& model, std::int64_t fewest, std::int64_t most);

}  // namespace opline
