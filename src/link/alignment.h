#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace opline::link {

// Alignment takes time and memory for each pair of items. Up to this many, scores of at most 10
// cannot overflow.
inline constexpr std::size_t kMostAlignmentCells = 30'000'000;

// By a row's kind, then by a column's: what pairing the two is worth, or 0 if they cannot be
// paired.
using AlignmentScores = std::vector<std::vector<std::uint16_t>>;
using AlignedPairs = std::vector<std::optional<std::size_t>>;

// Pairs two sequences of kinds in order, for the highest total score. For each row it gives the
// position of its column, but only if every best alignment agrees on it.
AlignedPairs AlignSequences(std::span<const std::size_t> rows, std::span<const std::size_t> columns,
                            const AlignmentScores& scores);

}  // namespace opline::link
