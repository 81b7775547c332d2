#include "profile/coverage.h"

#include <algorithm>

namespace opline {

// The piece ends no earlier than any that is sorted.
void Coverage::Append(Piece piece) {
  const bool is_solid = piece.covered == piece.end - piece.begin;
  for (; sorted_ > 0 && pieces_[sorted_ - 1].end > piece.begin; --sorted_) {
    const Piece& last = pieces_[sorted_ - 1];
    if (!is_solid) piece.covered = std::min(piece.covered + last.covered, piece.end - piece.begin);
    if (last.begin >= piece.begin) continue;
    piece.covered += std::min(last.covered, piece.begin - last.begin);
    piece.begin = last.begin;
  }
  if (sorted_ == pieces_.size()) pieces_.emplace_back();
  pieces_[sorted_++] = piece;
}

void Coverage::Add(Nanos begin, Nanos end) {
  if (end <= begin) return;
  if (sorted_ == pieces_.size() && (pieces_.empty() || pieces_.back().end <= end)) {
    Append({begin, end, end - begin});
    pieces_.resize(sorted_);
  } else {
    pieces_.push_back({begin, end, end - begin});
  }
}

void Coverage::Sort() {
  if (sorted_ == pieces_.size()) return;
  const auto by_end = [](const Piece& a, const Piece& b) { return a.end < b.end; };
  const auto unsorted = pieces_.begin() + static_cast<std::ptrdiff_t>(sorted_);
  std::sort(unsorted, pieces_.end(), by_end);
  const auto first_moved = std::upper_bound(pieces_.begin(), unsorted, *unsorted, by_end);
  std::inplace_merge(first_moved, unsorted, pieces_.end(), by_end);
  sorted_ = static_cast<std::size_t>(first_moved - pieces_.begin());
  for (std::size_t i = sorted_; i < pieces_.size(); ++i) Append(pieces_[i]);
  pieces_.resize(sorted_);
}

Nanos Coverage::Total() {
  Sort();
  Nanos total{};
  for (const Piece& piece : pieces_) total += piece.covered;
  return total;
}

Nanos Coverage::Within(Nanos begin, Nanos end) {
  Sort();
  Nanos total{};
  if (pieces_.empty() || pieces_.back().end <= begin) return total;
  auto piece = std::partition_point(pieces_.begin(), pieces_.end(),
                                    [&](const Piece& one) { return one.end <= begin; });
  for (; piece != pieces_.end() && piece->begin < end; ++piece)
    total += std::min(std::min(piece->end, end) - std::max(piece->begin, begin), piece->covered);
  return total;
}

void Coverage::SumUp(Nanos reached, std::span<const Nanos> open_since) {
  Sort();
  auto open = open_since.begin();
  std::size_t kept = 0;
  for (const Piece& piece : pieces_) {
    if (kept > 0 && piece.end <= reached) {
      Piece& last = pieces_[kept - 1];
      while (open != open_since.end() && *open <= last.begin) ++open;
      if (open == open_since.end() || *open >= piece.end) {
        last = {last.begin, piece.end, last.covered + piece.covered};
        continue;
      }
    }
    pieces_[kept++] = piece;
  }
  pieces_.resize(sorted_ = kept);
  condense_at_ = std::max(2 * kept, kFewPieces);
}

void Coverage::CondenseOldest() {
  constexpr std::size_t kKeptApart = 4096;
  if (pieces_.size() < 2 * kKeptApart) return;
  Sort();
  if (pieces_.size() > kKeptApart) SumUp(pieces_[pieces_.size() - kKeptApart].begin, {});
}

}  // namespace opline
