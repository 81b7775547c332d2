#include "link/alignment.h"

#include <algorithm>

namespace opline::link {

AlignedPairs AlignSequences(std::span<const std::size_t> rows, std::span<const std::size_t> columns,
                            const AlignmentScores& scores) {
  const auto score = [&](std::size_t i, std::size_t j) -> int {
    return scores[rows[i]][columns[j]];
  };
  const std::size_t n = rows.size(), m = columns.size();
  std::vector<std::uint16_t> rest((n + 1) * (m + 1));  // The best score from there on.
  const auto after = [&](std::size_t i, std::size_t j) -> auto& { return rest[i * (m + 1) + j]; };
  for (std::size_t i = n; i-- > 0;) {
    for (std::size_t j = m; j-- > 0;) {
      after(i, j) =
          std::max<std::uint16_t>({after(i + 1, j), after(i, j + 1),
                                   static_cast<std::uint16_t>(after(i + 1, j + 1) + score(i, j))});
    }
  }
  AlignedPairs pairs(n);
  std::vector<int> before(m + 1), next(m + 1);
  for (std::size_t i = 0; i < n; ++i, before.swap(next)) {
    std::size_t choices = 0;
    bool can_skip = before[m] == after(0, 0);
    for (std::size_t j = 0; j < m; ++j) {
      next[j + 1] = std::max({next[j], before[j + 1], before[j] + score(i, j)});
      can_skip = can_skip || before[j] + after(i + 1, j) == after(0, 0);
      if (score(i, j) == 0 || before[j] + score(i, j) + after(i + 1, j + 1) != after(0, 0))
        continue;
      pairs[i] = j;
      ++choices;
    }
    if (choices > 1 || can_skip) pairs[i].reset();
  }
  return pairs;
}

}  // namespace opline::link
