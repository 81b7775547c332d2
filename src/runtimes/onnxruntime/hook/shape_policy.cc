#include "runtimes/onnxruntime/hook/shape_policy.h"

namespace opline::onnxruntime {

using namespace std::chrono_literals;

// Inputs are new again after a while, as a recording may keep only its last seconds.
bool ShapePolicy::IsNew(std::uint64_t inputs, Nanos now) {
  const auto mark = static_cast<std::uint32_t>(inputs + static_cast<std::uint64_t>(now / 2s));
  return read_[(inputs >> 32) % read_.size()].exchange(mark, std::memory_order_relaxed) != mark;
}

// After a first allowance, reading takes at most a twelfth of the time.
bool ShapePolicy::CanAfford(Nanos cost, Nanos now) {
  constexpr Nanos kAllowance = 100ms;
  constexpr int kTimeForEachCost = 12;
  const Nanos paid_off = std::max(paid_off_.load(), now) + kTimeForEachCost * cost;
  if (paid_off - now > kTimeForEachCost * kAllowance) return false;
  paid_off_ = paid_off;
  return true;
}

// The steps are described with the first run's shapes, and again when other inputs have come twice
// in a row. So a warm-up of another size is put right.
ShapeUse ShapePolicy::Choose(const hook::GivenInputs& inputs, const SessionSteps& steps) {
  constexpr int kMostDescriptions = 4;
  constexpr Nanos kCostOfStep = 500ns;
  const std::uint64_t hash = inputs.Hash();
  const bool is_repeat = last_.exchange(hash, std::memory_order_relaxed) == hash;
  if (hash != described_ && (descriptions_ == 0 || (is_repeat && inputs.sizes.empty())) &&
      descriptions_ < kMostDescriptions) {
    ++descriptions_;
    described_ = hash;
    has_read_last_ = true;
    return ShapeUse::kForSteps;
  }
  const bool values_matter = steps.has_shapes_by_values();
  if ((is_repeat && has_read_last_ && !values_matter) || opline_is_recording() == 0) {
    if (!is_repeat) has_read_last_ = false;
    return ShapeUse::kNone;
  }
  const Nanos now = MonotonicNow();
  const bool is_wanted = IsNew(hash, now) || values_matter;
  if (is_wanted && !values_matter && steps.patterns().Remembers(hash)) {
    has_read_last_ = true;
    return ShapeUse::kAsBefore;
  }
  const bool reads = is_wanted && CanAfford(kCostOfStep * steps.count(), now);
  if (is_wanted && !reads) read_[(hash >> 32) % read_.size()] = 0;
  has_read_last_ = reads || !is_wanted;
  return reads ? ShapeUse::kForRun : ShapeUse::kNone;
}

void ShapePolicy::Retry(ShapeUse use) {
  if (use == ShapeUse::kNone) return;
  if (use == ShapeUse::kForSteps) --descriptions_, described_ = 0;
  has_read_last_ = false;
  for (std::atomic<std::uint32_t>& mark : read_) mark.store(0, std::memory_order_relaxed);
}

}  // namespace opline::onnxruntime
