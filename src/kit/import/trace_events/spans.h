#pragma once

#include <functional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "kit/import/trace_events/reader.h"

namespace opline::trace_events {

// Numbers texts in order of appearance.
class Interner {
 public:
  std::uint32_t Of(std::string_view text);
  const std::string& operator[](std::uint32_t number) const { return *texts_[number]; }
  std::size_t size() const { return texts_.size(); }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, std::uint32_t, Hash, std::equal_to<>> numbers_;
  std::vector<const std::string*> texts_;
  std::uint32_t latest_ = 0;
};

// A thread keeps its number unless another process has that too. One with a label gets a new
// number.
class ThreadNumbers {
 public:
  std::uint32_t Of(const Event& event);

 private:
  Interner labels_;
  std::vector<std::uint32_t> numbers_;
  std::set<std::uint32_t> taken_;
  std::string key_;
};

struct Span {
  Nanos begin;
  Nanos end;
  std::uint32_t thread;
  std::uint32_t what;
};

// Makes spans of X events, and of B and E events on a stack for each thread.
class SpanPairer {
 public:
  // `what` is asked for the event that begins a span.
  void Add(const Event& event, const std::function<std::uint32_t()>& what);
  // Notes what did not pair up.
  std::vector<Span> Finish(Profile& profile);

 private:
  struct Mark {
    Nanos time;
    std::uint32_t thread;
    std::optional<std::uint32_t> what;  // Empty for an end.
  };

  ThreadNumbers threads_;
  std::vector<Span> spans_;
  std::vector<Mark> marks_;
  std::size_t without_times_ = 0;
  std::size_t asynchronous_ = 0;
};

}  // namespace opline::trace_events
