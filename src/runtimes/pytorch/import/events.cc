#include "runtimes/pytorch/import/events.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/strings.h"
#include "kit/import/decimal.h"
#include "kit/import/trace_events/clock.h"
#include "runtimes/pytorch/import/calls.h"

namespace opline::pytorch {
namespace {

enum Argument {
  kCorrelation,
  kDevice,
  kStream,
  kGrid,
  kBlock,
  kDims,
  kTypes,
  kValues,
  kAddress,
  kBytes,
  kDeviceType
};
constexpr std::array<std::string_view, 11> kArguments = {
    "correlation", "device",          "stream", "grid",  "block",      "Input Dims",
    "Input type",  "Concrete Inputs", "Addr",   "Bytes", "Device Type"};

enum class Category {
  kUnknown,
  kNoWork,
  kOperator,
  kOldOperator,
  kAnnotation,
  kPython,
  kCall,
  kKernel,
  kCopy
};

// Each maker of a device has categories of its own, named after CUDA's.
Category CategoryOfDevice(const trace_events::Event& event) {
  const std::string name = AsciiLower(event.category);
  if (Contains(name, "memcpy") || Contains(name, "memset")) return Category::kCopy;
  // These repeat other events' time, or mark waiting.
  constexpr std::array kEndings = {"_annotation", "_sync",    "_event",    "_range",
                                   "_notifier",   "_insight", "_counters", "_correlation"};
  if (IsOneOf(name, {"", "trace", "overhead"}) ||
      std::ranges::any_of(kEndings, [&](const char* one) { return name.ends_with(one); }))
    return Category::kNoWork;
  if (event.arguments[kDevice].empty() || event.arguments[kStream].empty())
    return Category::kUnknown;
  // MTIA has one category for all that its device does.
  if (event.name.starts_with("event_")) return Category::kNoWork;
  return event.name == "dma_request" ? Category::kCopy : Category::kKernel;
}

Category CategoryOf(const trace_events::Event& event) {
  const std::string_view name = event.category;
  if (name == "cpu_op") return Category::kOperator;
  if (name == "python_function") return Category::kPython;
  if (name == "kernel" || name == "Kernel") return Category::kKernel;
  if (name.ends_with("_runtime") || name.ends_with("_driver") || name == "Runtime")
    return Category::kCall;
  if (name == "Operator") return Category::kOldOperator;
  return name == "user_annotation" ? Category::kAnnotation : CategoryOfDevice(event);
}

// They have an operator's category, and would hide all that is within them.
bool IsWrapper(std::string_view name) {
  if (name.starts_with("aten::")) return false;
  RemovePrefix(name, "autograd::engine::evaluate_function: ");
  constexpr std::array kBeginnings = {"## Call CompiledFxGraph",  "AOTDispatcher",
                                      "AOTIModelContainerRunner", "CompiledFunction",
                                      "Pregraph bytecode",        "Torch-Compiled Region",
                                      "TorchDynamo Cache Lookup"};
  return name == "forward" ||
         std::ranges::any_of(kBeginnings, [&](const char* one) { return name.starts_with(one); });
}

// A table library saves whole numbers again with a point.
std::string_view WholeNumber(const trace_events::Event& event, Argument argument) {
  std::string_view digits = event.arguments[argument];
  RemoveSuffix(digits, ".0");
  return digits;
}

constexpr std::uint64_t kNoCorrelation = UINT64_MAX;

std::uint64_t CorrelationOf(const trace_events::Event& event) {
  return ParseNumber<std::uint64_t>(WholeNumber(event, kCorrelation)).value_or(kNoCorrelation);
}

// "[8, 1, 1]"
std::array<std::uint64_t, 3> ReadExtents(std::string_view list) {
  std::array<std::uint64_t, 3> extents{};
  const char* next = list.begin();
  for (std::uint64_t& extent : extents) {
    next = std::find_if(next, list.end(), [](char c) { return c >= '0' && c <= '9'; });
    next = std::from_chars(next, list.end(), extent).ptr;
  }
  return extents;
}

}  // namespace

std::span<const std::string_view> Events::Arguments() { return kArguments; }

void Events::Add(const trace_events::Event& event) {
  if (event.name == "[memory]") return AddAllocation(event);
  if (event.phase != "X") return;
  const Category category = CategoryOf(event);
  std::string_view name = event.name;
  if (category == Category::kUnknown) ++unknown_[std::string(event.category)];
  // The other Python frames hold the author's paths, and are nothing to us.
  if (category == Category::kUnknown || category == Category::kNoWork ||
      (category == Category::kPython && !RemovePrefix(name, "nn.Module: ")))
    return;
  const auto times = event.Span();
  if (!times) {
    ++without_times;
    return;
  }
  Span span{times->first, times->second, 0, 0};
  if (category == Category::kKernel) return AddKernel(event, span);
  if (category == Category::kCopy) return AddCopy(event, span);
  span.thread = threads_.Of(event);
  if (category == Category::kCall) return AddCall(event, span);
  if (name.starts_with("ProfilerStep#")) return steps.push_back(span);
  const bool is_operator = category == Category::kOperator || category == Category::kOldOperator;
  // In 2021 annotations were operators, told by this mark.
  const bool annotates = category == Category::kAnnotation || (is_operator && IsWrapper(name)) ||
                         (category == Category::kOldOperator && Contains(name, "#"));
  if (is_operator && !annotates) {
    TracedCall::Pack(name, event.arguments[kDims], event.arguments[kTypes],
                     event.arguments[kValues], label_);
    span.what = calls.Of(label_);
    return operators.push_back(span);
  }
  span.what = names.Of(name);
  (annotates ? annotations : modules).push_back(span);
}

void Events::AddCall(const trace_events::Event& event, Span span) {
  const std::string_view name = event.name;
  const std::uint64_t correlation = CorrelationOf(event);
  if (correlation != kNoCorrelation) {
    launches.push_back({correlation, span.begin, span.thread,
                        IsOneOf(name, {"hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"})});
  }
  if (Contains(name, "Launch")) return;
  const bool copies_data = Contains(name, "Memcpy");
  const bool blocks = copies_data ? !Contains(name, "Async")
                                  : Contains(name, "Synchronize") ||
                                        IsOneOf(name, {"urEventWait", "urQueueFinish"});
  if (!blocks && !copies_data) return;
  span.what = names.Of(name);
  if (blocks) waits.push_back(span);
  if (!blocks) copy_calls_.push_back({correlation, span});
}

void Events::AddAllocation(const trace_events::Event& event) {
  const std::optional<Nanos> time = ParseTime(event.time, TimeUnit::kMicroseconds);
  const auto address = ParseNumber<std::uint64_t>(WholeNumber(event, kAddress));
  const auto bytes = ParseNumber<std::int64_t>(WholeNumber(event, kBytes));
  if (!time || !address || bytes.value_or(0) == 0) return;
  const NameId device{names.Of(WholeNumber(event, kDeviceType) == "0" ? "CPU" : "GPU")};
  allocations.push_back({*time, threads_.Of(event), device, *address, bytes.value_or(0)});
}

void Events::AddKernel(const trace_events::Event& event, const Span& span) {
  const auto labelled = [&](std::string_view prefix, Argument argument) {
    return NameId{names.Of(label_.assign(prefix).append(WholeNumber(event, argument)))};
  };
  const bool is_gpu = event.category == "kernel" || event.category == "Kernel";
  kernels.push_back(
      {.name = NameId{names.Of(event.name)},
       .device = labelled(is_gpu ? "GPU " : "device ", kDevice),
       .queue = labelled("stream ", kStream),
       .begin = span.begin,
       .duration = span.end - span.begin,
       .size = {ReadExtents(event.arguments[kGrid]), ReadExtents(event.arguments[kBlock])}});
  correlations.push_back(CorrelationOf(event));
}

void Events::AddCopy(const trace_events::Event& event, const Span& span) {
  // The driver cannot write to memory that is not pinned once the call has returned.
  copies.push_back({CorrelationOf(event), span.begin, span.end - span.begin,
                    Contains(event.name, "-> Pageable")});
}

void Events::FindBlockingCopies() {
  std::set<std::uint64_t> blocking;
  for (const Copy& copy : copies) {
    if (copy.blocks_its_caller) blocking.insert(copy.correlation);
  }
  for (const CopyCall& call : std::exchange(copy_calls_, {})) {
    if (blocking.contains(call.correlation)) waits.push_back(call.span);
  }
}

void Events::DropImpossibleTimes(Profile& profile) {
  // Its clock counts from 1970, or from the start of a quarter.
  trace_events::TraceClock clock(std::chrono::minutes(1));
  const std::array on_host = {&operators, &steps, &modules, &annotations, &waits};
  for (const std::vector<Span>* spans : on_host) {
    for (const Span& span : *spans) clock.See(span.begin);
  }
  for (const DeviceKernel& kernel : kernels) clock.See(kernel.begin.value_or(Nanos(0)));
  for (std::vector<Span>* spans : on_host)
    std::erase_if(*spans, [&](const Span& span) { return !clock.Admit(span.begin, span.end); });
  std::erase_if(copies,
                [&](const Copy& one) { return !clock.Admit(one.begin, one.begin + one.duration); });
  auto kept = kernels.begin();
  auto correlation = correlations.begin(), kept_correlation = correlation;
  for (const DeviceKernel& kernel : kernels) {
    const Nanos begin = kernel.begin.value_or(Nanos(0));
    if (clock.Admit(begin, begin + kernel.duration)) {
      *kept++ = kernel;
      *kept_correlation++ = *correlation++;
    } else {
      unmeasured.push_back(*correlation++);
    }
  }
  kernels.erase(kept, kernels.end());
  correlations.erase(kept_correlation, correlations.end());
  clock.NoteIn(profile);
}

void Events::Finish(Profile& profile) {
  FindBlockingCopies();
  DropImpossibleTimes(profile);
  if (unknown_.empty()) return;
  std::size_t count = 0;
  for (const auto& [category, spans] : unknown_) count += spans;
  profile.warnings.push_back(fmt::format("{} of unknown categories left out, such as '{}'",
                                         Count(count, "event"), unknown_.begin()->first));
}

}  // namespace opline::pytorch
