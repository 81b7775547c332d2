#include "analysis/diff/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>

#include "base/counterpart.h"
#include "base/gpu_attributes.h"

namespace opline {
namespace {

class PartPairer {
 public:
  PartPairer(std::vector<CountedRuns> a, std::vector<CountedRuns> b)
      : sides_{std::move(a), std::move(b)}, partners_(sides_[0].size()), taken_(sides_[1].size()) {}

  Compared Pair() && {
    PairBy([](int, const CountedRuns& one) { return std::optional(one.Title()); });
    std::array<std::set<std::string>, 2> names;
    for (const int side : {0, 1}) {
      for (const CountedRuns& one : sides_[side]) names[side].insert(one.model().name);
    }
    PairBy([&](int side, const CountedRuns& one) {
      const bool is_renamed = !names[1 - side].contains(one.model().name);
      return is_renamed ? std::optional(one.Property("phase")) : std::nullopt;
    });
    if (std::ranges::count(taken_, true) == 0) partners_.front() = 0, taken_.front() = true;

    Compared compared;
    for (std::size_t i = 0; i < partners_.size(); ++i) {
      if (const std::optional<std::size_t> partner = partners_[i]) {
        Part& part = compared.parts.emplace_back();
        part[0].push_back(std::move(sides_[0][i]));
        part[1].push_back(std::move(sides_[1][*partner]));
      } else {
        compared.unpaired[0].push_back(sides_[0][i].Title());
      }
    }
    for (std::size_t i = 0; i < taken_.size(); ++i) {
      if (!taken_[i]) compared.unpaired[1].push_back(sides_[1][i].Title());
    }
    return compared;
  }

 private:
  // Those with equal keys pair up in their order.
  void PairBy(const auto& key_of) {
    std::map<std::string, std::deque<std::size_t>> waiting;
    for (std::size_t i = 0; i < taken_.size(); ++i) {
      if (const auto key = key_of(1, sides_[1][i]); key && !taken_[i]) waiting[*key].push_back(i);
    }
    for (std::size_t i = 0; i < partners_.size(); ++i) {
      const auto key = key_of(0, sides_[0][i]);
      if (partners_[i] || !key || waiting[*key].empty()) continue;
      std::deque<std::size_t>& candidates = waiting[*key];
      partners_[i] = candidates.front();
      taken_[candidates.front()] = true;
      candidates.pop_front();
    }
  }

  std::array<std::vector<CountedRuns>, 2> sides_;
  std::vector<std::optional<std::size_t>> partners_;  // Of A's, among B's.
  std::vector<bool> taken_;
};

bool EndsWithKernels(const CountedRuns& side) { return !side.Property(kDeviceTimerKey).empty(); }

bool OnlyLaunches(const CountedRuns& side) {
  return !EndsWithKernels(side) && std::ranges::any_of(side.rows(), &Row::launch_only);
}

}  // namespace

Result<Compared> PairParts(std::vector<CountedRuns> a, std::vector<CountedRuns> b) {
  Compared compared = PartPairer(std::move(a), std::move(b)).Pair();
  for (const auto& [ours, theirs] : compared.parts) {
    if (ours.front().has_only_totals() == theirs.front().has_only_totals()) continue;
    return Error{
        fmt::format("{} marks no runs, so its times are totals, and the other's are of one run",
                    ours.front().has_only_totals() ? "A" : "B"),
        "record both in the same way"};
  }
  return compared;
}

std::optional<std::string> DifferenceInSize(const CountedRuns& a, const CountedRuns& b) {
  constexpr double kLeastDifference = 0.01;
  const std::vector<InputSize>&ours = a.sizes(), &theirs = b.sizes();
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const InputSize &one = ours[i], *other = CounterpartOf(i, ours, theirs);
    if (other == nullptr || other->unit != one.unit) continue;
    const bool are_fixed = one.shape && other->shape;
    if (std::abs(one.mean - other->mean) > kLeastDifference * one.mean) {
      return fmt::format("{} has {:.6g} {} in A and {:.6g} in B{}", one.name, one.mean, one.unit,
                         other->mean, are_fixed ? "" : ", on average");
    }
    if (one.shape && other->shape && one.mean == other->mean &&
        AreSplitDifferently(*one.shape, *other->shape)) {
      return fmt::format("{} is {} in A and {} in B", one.name, ShapeText(*one.shape),
                         ShapeText(*other->shape));
    }
  }
  return std::nullopt;
}

Status CheckEqualWork(const Compared& compared) {
  for (const auto& [a, b] : compared.parts) {
    if (const std::optional<std::string> difference = DifferenceInSize(a.front(), b.front()))
      return Error{
          fmt::format("a gate needs equal work, but in {}, {}", a.front().Title(), *difference),
          "record both with inputs of the same sizes, or compare them without a gate"};
    if (EndsWithKernels(a.front()) != EndsWithKernels(b.front()) &&
        (OnlyLaunches(a.front()) || OnlyLaunches(b.front())))
      return Error{
          fmt::format("a gate needs equal work, but only one side of {} has its kernels timed",
                      a.front().Title()),
          "record both with the same --hooks"};
  }
  return {};
}

}  // namespace opline
