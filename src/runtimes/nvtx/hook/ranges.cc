#include "runtimes/nvtx/hook/ranges.h"

#include <opline/opline.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <set>
#include <span>

#include "kit/hook/lock.h"
#include "runtimes/nvtx/hook/engines.h"

namespace opline::nvtx {
namespace {

// A text may hold a counter, and a server's memory must not grow without end.
constexpr std::size_t kMostNames = 4096, kMostTexts = 1 << 18, kDeepest = 64;
constexpr const char* kOthers = "(other ranges)";

struct Known {
  std::map<std::string, Domain, std::less<>> domains;
  std::set<std::string, std::less<>> texts;
  std::map<const Domain*, std::map<std::string, opline_id, std::less<>>> names;
};

struct Range {
  const Domain* domain;
  opline_id scope;
  std::uint64_t span;
  opline_id step;
  bool is_inference;  // Its children are an engine's steps.
  Inference inference;
};

struct Stack {
  std::span<Range> open() { return std::span(ranges).first(size); }

  std::array<Range, kDeepest> ranges;
  std::size_t size;
  std::size_t beyond;
};
constinit thread_local Stack g_stack{};

// TensorRT's compiler marks each of its accessors, hundreds of times in a run.
bool IsIgnored(const Domain* domain) {
  return domain != nullptr && domain->name.starts_with("myelin");
}

opline_id NameOf(const Domain* domain, std::string_view text) {
  if (text.empty()) text = "(unnamed)";
  bool has_room = false;
  {
    const hook::Shared<Known> known;
    const auto& names = known->names[domain];
    has_room = names.size() < kMostNames;
    auto found = names.find(text);
    if (found == names.end() && !has_room) found = names.find(kOthers);
    if (found != names.end()) return found->second;
  }
  const std::string own(has_room ? text : kOthers);
  const opline_id name = opline_name((domain != nullptr ? domain->name + ": " + own : own).c_str());
  return hook::Shared<Known>()->names[domain][own] = name;
}

Range* InnermostOf(const Domain* domain) {
  const std::span<Range> open = g_stack.open();
  const auto found = std::find_if(open.rbegin(), open.rend(),
                                  [&](const Range& one) { return one.domain == domain; });
  return found != open.rend() ? &*found : nullptr;
}

}  // namespace

const Domain* DomainNamed(std::string_view name) {
  const hook::Shared<Known> known;
  return &known->domains.try_emplace(std::string(name), Domain{std::string(name)}).first->second;
}

const char* KeepText(std::string_view text) {
  const hook::Shared<Known> known;
  if (const auto found = known->texts.find(text); found != known->texts.end())
    return found->c_str();
  return known->texts.size() < kMostTexts ? known->texts.emplace(text).first->c_str() : kOthers;
}

void PushRange(const Domain* domain, std::string_view text) {
  Stack& stack = g_stack;
  if (IsIgnored(domain)) return;
  if (stack.size == kDeepest) {
    ++stack.beyond;
    return;
  }
  Range range{.domain = domain};
  Range* const parent = InnermostOf(domain);
  // Scopes must nest, and only the ranges of one domain surely do.
  const bool nests = std::ranges::none_of(
      stack.open(), [&](const Range& one) { return one.scope != 0 && one.domain != domain; });
  if (parent != nullptr && parent->is_inference && Inference::IsStep(text)) {
    range.step = parent->inference.BeginStep(text);
  } else if (nests) {
    opline_scope_begin(range.scope = NameOf(domain, text));
  } else {
    range.span = StartRange(domain, text);
  }
  range.is_inference = domain != nullptr && Inference::IsOne(domain->name, text);
  stack.ranges[stack.size++] = range;
}

void PopRange(const Domain* domain) {
  Stack& stack = g_stack;
  if (IsIgnored(domain)) return;
  if (stack.beyond > 0) {
    --stack.beyond;
    return;
  }
  Range* const range = InnermostOf(domain);
  if (range == nullptr) return;
  if (range->step != 0) opline_step_end(range->step);
  range->inference.End();
  if (range->scope != 0) opline_scope_end(range->scope);
  EndRange(range->span);
  std::copy(range + 1, stack.ranges.data() + stack.size--, range);
}

std::uint64_t StartRange(const Domain* domain, std::string_view text) {
  // The program's own keys for spans are unlikely to lie here.
  static constinit std::atomic<std::uint64_t> next = 0x4E56'5458'0000'0000;
  if (IsIgnored(domain)) return 0;
  const std::uint64_t id = ++next;
  opline_span_begin(NameOf(domain, text), id);
  return id;
}

void EndRange(std::uint64_t id) {
  if (id != 0) opline_span_end(id);
}

}  // namespace opline::nvtx
