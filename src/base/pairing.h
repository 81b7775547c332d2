#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

// The rules by which begins and ends pair up, for every reader of events. They take any sequence at
// all: what does not pair up is counted and left out, never guessed.
namespace opline {

// For what nests on one thread. A frame with the member function `Absorb` is told of each frame
// directly inside it that is left out.
template <typename Frame>
class OpenFrames {
 public:
  // Bounds the search for an end's begin, and the memory that begins without ends can take.
  static constexpr std::size_t kMaxDepth = 1024;

  // The frame is filled in where it lies. Copying one that was just written stalls the processor.
  Frame& Begin() {
    if (frames_.size() == kMaxDepth) [[unlikely]]
      LeaveOutInnermost();
    return frames_.emplace_back();
  }

  // Leaves out the frames inside the innermost one that matches, and returns that, still open.
  Frame* FindForEnd(const auto& matches) {
    if (!frames_.empty() && matches(frames_.back())) [[likely]]
      return &frames_.back();
    return Unwind(matches);
  }
  void Close() { frames_.pop_back(); }
  std::optional<Frame> End(const auto& matches) {
    if (FindForEnd(matches) == nullptr) return std::nullopt;
    std::optional<Frame> frame = frames_.back();
    Close();
    return frame;
  }

  // Forgets the innermost frame, without counting it.
  void Abandon() {
    const Frame frame = frames_.back();
    Close();
    if constexpr (requires { frames_.back().Absorb(frame); }) {
      if (!frames_.empty()) frames_.back().Absorb(frame);
    }
  }
  // None of the open frames will end.
  void LeaveOutAll() {
    while (!frames_.empty()) LeaveOutInnermost();
  }
  // Events went unrecorded, so ends may come without their begins. With `forget`, ends may be among
  // those missing.
  void Interrupt(bool forget) {
    may_lack_begins_ = true;
    if (forget) frames_.clear();
  }
  // All that ends from now on has been seen to begin.
  void Resynchronize() { may_lack_begins_ = false; }

  bool may_lack_begins() const { return may_lack_begins_; }
  std::size_t unpaired() const { return unpaired_; }
  bool empty() const { return frames_.empty(); }
  Frame& innermost() { return frames_.back(); }
  const std::vector<Frame>& frames() const { return frames_; }
  std::span<Frame> changeable_frames() { return frames_; }

 private:
  [[gnu::noinline]] Frame* Unwind(const auto matches) {
    if (std::none_of(frames_.begin(), frames_.end(), matches)) {
      if (!may_lack_begins_ || !frames_.empty()) ++unpaired_;
      return nullptr;
    }
    while (!matches(frames_.back())) LeaveOutInnermost();
    return &frames_.back();
  }

  [[gnu::noinline]] void LeaveOutInnermost() {
    ++unpaired_;
    Abandon();
  }

  std::vector<Frame> frames_;
  std::size_t unpaired_ = 0;
  bool may_lack_begins_ = false;
};

// For what need not nest and may end on another thread. Give the events in order of time.
template <typename Frame>
class OpenKeys {
 public:
  // Bounds the memory that begins without ends can take.
  explicit OpenKeys(std::size_t most_open) : most_open_(most_open) {}

  // If the key is open already, that earlier begin is left out.
  void Begin(std::uint64_t key, const Frame& frame) {
    if (frames_.size() == most_open_) {
      unended_ += frames_.size();
      frames_.clear();
    }
    if (!frames_.insert_or_assign(key, frame).second) ++unended_;
  }
  Frame* Find(std::uint64_t key) {
    const auto found = frames_.find(key);
    return found == frames_.end() ? nullptr : &found->second;
  }
  std::optional<Frame> End(std::uint64_t key) {
    const auto found = frames_.extract(key);
    return found ? std::optional(found.mapped()) : std::nullopt;
  }
  void Forget() { frames_.clear(); }

  // With those that are still open.
  std::size_t unended() const { return unended_ + frames_.size(); }

 private:
  std::size_t most_open_;
  std::unordered_map<std::uint64_t, Frame> frames_;
  std::size_t unended_ = 0;
};

}  // namespace opline
