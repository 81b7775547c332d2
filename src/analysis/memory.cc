#include "analysis/memory.h"

#include <algorithm>
#include <map>

namespace opline {
namespace {

using MemoryKind = MemoryEvent::Kind;

struct Heap {
  // Returns whether the address was in use.
  bool Apply(const MemoryEvent& event) {
    if (event.kind == MemoryKind::kAnnotation) return false;
    const auto before = blocks.extract({event.process, event.address});
    if (before) bytes -= before.mapped()->bytes;
    if (event.kind == MemoryKind::kAllocation) {
      blocks[{event.process, event.address}] = &event;
      bytes += event.bytes;
    }
    return !before.empty();
  }

  std::map<std::pair<std::uint32_t, std::uint64_t>, const MemoryEvent*> blocks;
  std::uint64_t bytes = 0;
};

std::vector<NamedBytes> ByLabel(const Profile& profile, std::size_t events) {
  Heap heap;
  for (std::size_t i = 0; i < events; ++i) heap.Apply(profile.held.memory[i]);
  std::map<std::string, std::uint64_t> sums;
  for (const auto& [address, block] : heap.blocks) sums[profile.names[block->name]] += block->bytes;
  std::vector<NamedBytes> labels;
  for (const auto& [name, bytes] : sums) labels.push_back({name, bytes});
  std::stable_sort(labels.begin(), labels.end(),
                   [](auto& a, auto& b) { return a.bytes > b.bytes; });
  return labels;
}

}  // namespace

std::vector<std::uint64_t> BytesInUse(const Profile& profile) {
  std::vector<std::uint64_t> bytes;
  bytes.reserve(profile.held.memory.size());
  Heap heap;
  for (const MemoryEvent& event : profile.held.memory) {
    heap.Apply(event);
    bytes.push_back(heap.bytes);
  }
  return bytes;
}

std::optional<MemorySummary> SummarizeMemory(const Profile& profile) {
  if (profile.held.memory.empty()) return std::nullopt;
  MemorySummary summary;
  Heap heap;
  std::size_t events_to_peak = 0;
  std::map<std::string, std::size_t> section_by_name;
  std::optional<std::size_t> section;
  for (std::size_t i = 0; i < profile.held.memory.size(); ++i) {
    const MemoryEvent& event = profile.held.memory[i];
    const bool was_in_use = heap.Apply(event);
    if (event.kind == MemoryKind::kAnnotation) {
      const auto [entry, is_new] =
          section_by_name.try_emplace(profile.names[event.name], summary.sections.size());
      if (is_new) summary.sections.push_back({entry->first});
      section = entry->second;
    } else if (event.kind == MemoryKind::kAllocation) {
      ++summary.allocations;
      if (was_in_use) ++summary.missed_releases;
    } else if (!was_in_use) {
      ++summary.unknown_releases;
    }
    if (section)
      summary.sections[*section].bytes = std::max(summary.sections[*section].bytes, heap.bytes);
    if (heap.bytes <= summary.peak) continue;
    summary.peak = heap.bytes;
    summary.peak_step = event.place.step;
    events_to_peak = i + 1;
  }
  summary.live = heap.bytes;
  summary.at_peak = ByLabel(profile, events_to_peak);
  return summary;
}

}  // namespace opline
