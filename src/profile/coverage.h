#pragma once

#include <span>
#include <vector>

#include "base/units.h"

namespace opline {

// The union of some stretches of time. It takes them in any order, and is quickest in order of end.
class Coverage {
 public:
  void Add(Nanos begin, Nanos end);
  void clear() {
    pieces_.clear();
    sorted_ = 0;
    condense_at_ = kFewPieces;
  }
  Nanos Total();
  Nanos Within(Nanos begin, Nanos end);

  // Bounds its memory by summing up what lies before `reached`. From then on, whatever is added or
  // asked for must begin from `reached` on, or begin at a time in `open_since` and outlast
  // `reached`.
  void Condense(Nanos reached, std::span<const Nanos> open_since = {}) {
    if (pieces_.size() >= condense_at_) SumUp(reached, open_since);
  }
  // For stretches with no such bound: it keeps the latest few thousand apart.
  void CondenseOldest();

 private:
  static constexpr std::size_t kFewPieces = 64;

  struct Piece {
    Nanos begin;
    Nanos end;
    Nanos covered;  // All of it, unless it sums up several.
  };

  void Append(Piece piece);
  void Sort();
  void SumUp(Nanos reached, std::span<const Nanos> open_since);

  std::vector<Piece> pieces_;  // In order and apart, up to `sorted_`.
  std::size_t sorted_ = 0;
  std::size_t condense_at_ = kFewPieces;
};

}  // namespace opline
