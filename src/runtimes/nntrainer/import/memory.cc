#include "runtimes/nntrainer/import/memory.h"

#include <fmt/core.h>

#include <algorithm>

namespace opline::nntrainer {
namespace {

// The table has no addresses and no times. A release is of a block with its size and label.
class MemoryBuilder {
 public:
  explicit MemoryBuilder(Profile& profile) : profile_(profile) {}

  void Annotate(const std::string& text, std::optional<StepId> step) {
    step_ = step;
    Add(MemoryEvent::Kind::kAnnotation, 0, 0, text);
  }

  void Allocate(std::uint64_t size, const std::string& label) {
    blocks_[{size, label}].push_back(++addresses_);
    Add(MemoryEvent::Kind::kAllocation, addresses_, size, label);
    peak_ = std::max(peak_, live_ += size);
  }

  // Returns false if there is no such block.
  bool Release(std::uint64_t size, const std::string& label) {
    // If the columns' spacing was lost, the label goes on with the block's lifetime.
    auto found = blocks_.upper_bound({size, label});
    if (found == blocks_.begin()) return false;
    --found;
    if (found->first.first != size || !label.starts_with(found->first.second)) return false;
    Add(MemoryEvent::Kind::kRelease, found->second.back(), 0, "");
    live_ -= size;
    found->second.pop_back();
    if (found->second.empty()) blocks_.erase(found);
    return true;
  }

  std::uint64_t live() const { return live_; }
  std::uint64_t peak() const { return peak_; }

 private:
  void Add(MemoryEvent::Kind kind, std::uint64_t address, std::uint64_t size,
           const std::string& text) {
    const auto [name, is_new] = names_.try_emplace(text, kNoName);
    if (is_new && !text.empty()) name->second = profile_.names.Add(text);
    profile_.held.memory.push_back({.kind = kind,
                                    .time = Nanos(profile_.held.memory.size()),
                                    .address = address,
                                    .bytes = size,
                                    .name = name->second,
                                    .place = {step_}});
  }

  Profile& profile_;
  std::map<std::pair<std::uint64_t, std::string>, std::vector<std::uint64_t>> blocks_;
  std::map<std::string, NameId> names_;
  std::optional<StepId> step_;
  std::uint64_t addresses_ = 0;
  std::uint64_t live_ = 0;
  std::uint64_t peak_ = 0;
};

}  // namespace

void AddMemory(const Report& report, const std::map<std::string, StepId>& steps, Profile& profile) {
  const auto is_change = [](const MemoryRow& row) { return row.kind != MemoryRow::kAnnotation; };
  if (std::none_of(report.memory.begin(), report.memory.end(), is_change)) return;
  constexpr const char* kEarlier = "(before the listener)";
  MemoryBuilder memory(profile);
  std::uint64_t earlier = 0;
  bool is_first = true, adds_up = true;
  for (const MemoryRow& row : report.memory) {
    if (!is_change(row)) {
      const auto step = steps.find(row.text);
      memory.Annotate(row.text, step != steps.end() ? std::optional(step->second) : std::nullopt);
      continue;
    }
    const bool allocates = row.kind == MemoryRow::kAllocation;
    if (std::exchange(is_first, false) && (!allocates || row.total > row.size))
      memory.Allocate(earlier = allocates ? row.total - row.size : row.total + row.size, kEarlier);
    const std::string label = row.text.substr(0, row.text.find("  "));
    if (allocates) {
      memory.Allocate(row.size, label);
    } else if (!memory.Release(row.size, label) && row.size <= earlier &&
               memory.Release(earlier, kEarlier)) {
      memory.Allocate(earlier -= row.size, kEarlier);
    }
    adds_up = adds_up && memory.live() == row.total;
  }
  if (!report.peak) {
    profile.NoteLoss("the text ends within the memory table, so the peak may be higher");
  } else if (!adds_up || memory.peak() < *report.peak) {
    profile.NoteLoss(fmt::format(
        "rows of the memory table are missing; by NNTrainer's own count the peak was {} bytes",
        *report.peak));
  }
}

}  // namespace opline::nntrainer
