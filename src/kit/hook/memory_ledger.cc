#include "kit/hook/memory_ledger.h"

#include <algorithm>
#include <cmath>

namespace opline::hook {

std::atomic<bool>& SizeClasses::ClassOf(std::uint64_t size) {
  return seen_[static_cast<std::size_t>(std::log1p(static_cast<double>(size)) / std::log(1.2))];
}

void MemoryLedger::AddPosition(opline_id step) {
  if (steps_.size() == kMostSteps) return;
  steps_.push_back(step);
  most_bytes_.push_back(bytes_);
  has_left_step_ = false;
}

void MemoryLedger::BeginStep(opline_id step) {
  if (steps_.empty()) time_ = MonotonicNow();
  open_steps_.push_back(step);
  AddPosition(step);
}

void MemoryLedger::EndStep() {
  if (!open_steps_.empty()) open_steps_.pop_back();
  has_left_step_ = true;
}

void MemoryLedger::Allocate(const void* address, std::uint64_t bytes) {
  if (!is_open() || address == nullptr) return;
  Release(address);  // Another thread has freed it.
  if (has_left_step_ && !open_steps_.empty()) AddPosition(open_steps_.back());
  live_[address] = {bytes, position()};
  most_bytes_.back() = std::max(most_bytes_.back(), bytes_ += bytes);
}

void MemoryLedger::Release(const void* address) {
  const auto found = live_.find(address);
  if (found == live_.end()) return;
  opline_block block = found->second;
  live_.erase(found);
  bytes_ -= block.bytes;
  block.last = position();
  // What never leaves its step is scratch, and only the most of that counts.
  if (is_open() && (block.first < block.last || has_left_step_)) blocks_.push_back(block);
}

void MemoryLedger::NoteResult(const void* address) {
  const auto found = live_.find(address);
  if (found == live_.end() || found->second.first == position()) return;
  opline_block& block = found->second;
  blocks_.push_back({block.bytes, block.first, position() - 1});
  block.first = position();
}

void MemoryLedger::Describe(opline_id model) {
  if (!is_open() || (blocks_.empty() && live_.empty())) return;
  for (const auto& [address, block] : live_)
    blocks_.push_back({block.bytes, block.first, position()});
  std::vector<std::uint64_t> changes(steps_.size() + 1);
  for (const opline_block& block : blocks_)
    changes[block.first] += block.bytes, changes[block.last + 1] -= block.bytes;
  std::uint64_t held = 0;
  for (std::uint32_t i = 0; i < steps_.size(); ++i) {
    if (held += changes[i]; most_bytes_[i] > held)
      blocks_.push_back({most_bytes_[i] - held, i, i, 1});
  }
  const opline_footprint footprint{sizeof(footprint), time_.count(),  steps_.data(),
                                   steps_.size(),     blocks_.data(), blocks_.size()};
  opline_describe_footprint(model, &footprint);
}

}  // namespace opline::hook
