#include "analysis/memory.h"

#include <algorithm>

namespace opline {

std::optional<LiveBlocks::Block> LiveBlocks::Apply(const MemoryEvent& event) {
  if (event.kind == MemoryEvent::Kind::kAnnotation) return std::nullopt;
  auto& blocks = by_process_[event.process];
  const auto before = blocks.extract(event.address);
  if (before) bytes_ -= before.mapped().bytes;
  if (event.kind == MemoryEvent::Kind::kAllocation) {
    blocks[event.address] = {event.bytes, event.name};
    bytes_ += event.bytes;
  }
  return before ? std::optional(before.mapped()) : std::nullopt;
}

MemoryTracker::Amount& MemoryTracker::Change(NameId name) {
  Label& label = labels_[name];
  if (std::exchange(label.saved_for_peak, peaks_) != peaks_) label.saved = label.now;
  return label.now;
}

void MemoryTracker::Add(const MemoryEvent& event) {
  MemorySummary& summary = summary_ ? *summary_ : summary_.emplace();
  const std::optional<LiveBlocks::Block> before = blocks_.Apply(event);
  if (before) {
    Amount& amount = Change(before->label);
    amount = {amount.blocks - 1, amount.bytes - before->bytes};
  }
  if (event.kind == MemoryEvent::Kind::kAnnotation) {
    const auto [entry, is_new] =
        section_by_name_.try_emplace(profile_.names[event.name], summary.sections.size());
    if (is_new) summary.sections.push_back({entry->first});
    section_ = entry->second;
  } else if (event.kind == MemoryEvent::Kind::kAllocation) {
    Amount& amount = Change(event.name);
    amount = {amount.blocks + 1, amount.bytes + event.bytes};
    ++summary.allocations;
    if (before) ++summary.missed_releases;
  } else if (!before) {
    ++summary.unknown_releases;
  }
  const std::uint64_t bytes = summary.live = blocks_.bytes();
  if (section_)
    summary.sections[*section_].bytes = std::max(summary.sections[*section_].bytes, bytes);
  if (bytes <= summary.peak) return;
  summary.peak = bytes;
  summary.peak_step = event.place.step;
  ++peaks_;
}

void MemoryTracker::Add(const Window& window) {
  for (const MemoryEvent& event : window.memory) Add(event);
}

std::optional<MemorySummary> MemoryTracker::Finish() const {
  std::optional<MemorySummary> summary = summary_;
  if (!summary) return summary;
  std::map<std::string, std::uint64_t> sums;
  for (const auto& [name, label] : labels_) {
    const Amount& at_peak = label.saved_for_peak == peaks_ ? label.saved : label.now;
    if (at_peak.blocks > 0) sums[profile_.names[name]] += at_peak.bytes;
  }
  for (const auto& [name, bytes] : sums) summary->at_peak.push_back({name, bytes});
  std::stable_sort(summary->at_peak.begin(), summary->at_peak.end(),
                   [](auto& a, auto& b) { return a.bytes > b.bytes; });
  return summary;
}

}  // namespace opline
