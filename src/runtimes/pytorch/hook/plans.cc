#include "runtimes/pytorch/hook/plans.h"

#include <bit>

#include "kit/hook/input_shapes.h"
#include "kit/hook/lock.h"

namespace opline::pytorch {
namespace {

constexpr std::size_t kMostEntries = 1024, kMostPlannedSteps = 1 << 18;
// A prime, so that it does not keep missing what happens in every second or tenth run.
constexpr std::uint64_t kRunsBetweenChecks = 61;
// Reading an operator's shapes takes about a hundredth of this.
constexpr Nanos kLongOperator = std::chrono::microseconds(100);

}  // namespace

Plans::Choice Plans::Choose(const Arguments& arguments) {
  Choice choice;
  Entry* entry = nullptr;
  {
    const hook::Lock<Plans> lock;
    choice.is_first = entries_.empty();
    const bool can_be_planned = !arguments.is_opaque || choice.is_first;
    if (can_be_planned && (entries_.size() < kMostEntries || entries_.contains(arguments.key))) {
      entry = &entries_[arguments.key];
      choice.inputs = entry->inputs;
      // A first run often fills caches, and shapes that never come again need no plan.
      if (entry->runs++ > 0 && !is_abandoned_ && !arguments.is_opaque) {
        const bool follows = entry->is_confirmed && entry->runs % kRunsBetweenChecks != 0 &&
                             !std::has_single_bit(entry->runs);
        if (follows) choice.plan = entry->plan;
        if (!follows) choice.learner = entry;
      }
    }
  }
  if (choice.inputs.id != 0 || arguments.shapes.empty()) return choice;
  choice.inputs = hook::DescribeInputs(arguments.shapes);
  const hook::Lock<Plans> lock;
  if (entry != nullptr) entry->inputs = choice.inputs;
  return choice;
}

bool Plans::Learn(Entry& entry, const Plan& seen, Nanos duration) {
  const hook::Lock<Plans> lock;
  if (entry.plan) {
    const bool agrees = *entry.plan == seen;
    is_abandoned_ = is_abandoned_ || !agrees;
    const bool is_quick = duration < kLongOperator * std::ssize(seen);
    return !std::exchange(entry.is_confirmed, agrees && is_quick) || agrees;
  }
  if (planned_steps_ + seen.size() > kMostPlannedSteps) return true;
  planned_steps_ += seen.size();
  entry.plan = std::make_shared<Plan>(seen);
  return true;
}

void Plans::Doubt() {
  const hook::Lock<Plans> lock;
  for (auto& [key, entry] : entries_) entry.is_confirmed = false;
}

void Plans::Abandon() {
  const hook::Lock<Plans> lock;
  is_abandoned_ = true;
}

}  // namespace opline::pytorch
