#include "runtimes/pytorch/import/events.h"

#include <algorithm>
#include <charconv>

#include "base/strings.h"
#include "kit/import/decimal.h"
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
  kOther,
  kOperator,
  kOldOperator,
  kAnnotation,
  kPython,
  kCall,
  kKernel,
  kCopy
};

Category CategoryOf(std::string_view name) {
  if (name == "cpu_op") return Category::kOperator;
  if (name == "python_function") return Category::kPython;
  if (name == "kernel" || name == "Kernel") return Category::kKernel;
  if (name.ends_with("_runtime") || name.ends_with("_driver") || name == "Runtime")
    return Category::kCall;
  if (name == "Operator") return Category::kOldOperator;
  if (name == "user_annotation") return Category::kAnnotation;
  return IsOneOf(name, {"gpu_memcpy", "gpu_memset", "Memcpy", "Memset"}) ? Category::kCopy
                                                                         : Category::kOther;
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
  const Category category = CategoryOf(event.category);
  std::string_view name = event.name;
  // The other Python frames hold the author's paths, and are nothing to us.
  if (category == Category::kOther ||
      (category == Category::kPython && !RemovePrefix(name, "nn.Module: ")))
    return;
  const auto times = event.Span();
  if (!times) {
    ++without_times;
    return;
  }
  Span span{times->first, times->second, 0, 0};
  if (category == Category::kKernel || category == Category::kCopy)
    return AddKernel(event, span, category == Category::kCopy);
  span.thread = threads_.Of(event);
  if (category == Category::kCall) {
    if (const auto correlation = ParseNumber<std::uint64_t>(WholeNumber(event, kCorrelation)))
      launches.push_back({*correlation, span.begin, span.thread});
    if (!name.ends_with("Synchronize")) return;
  } else if (name.starts_with("ProfilerStep#")) {
    return steps.push_back(span);
  }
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
  (annotates ? annotations : (category == Category::kCall ? waits : modules)).push_back(span);
}

void Events::AddAllocation(const trace_events::Event& event) {
  const std::optional<Nanos> time = ParseTime(event.time, TimeUnit::kMicroseconds);
  const auto address = ParseNumber<std::uint64_t>(WholeNumber(event, kAddress));
  const auto bytes = ParseNumber<std::int64_t>(WholeNumber(event, kBytes));
  if (!time || !address || bytes.value_or(0) == 0) return;
  const NameId device{names.Of(WholeNumber(event, kDeviceType) == "0" ? "CPU" : "GPU")};
  allocations.push_back({*time, threads_.Of(event), device, *address, bytes.value_or(0)});
}

void Events::AddKernel(const trace_events::Event& event, const Span& span, bool is_copy) {
  const auto labelled = [&](std::string_view prefix, Argument argument) {
    return NameId{names.Of(label_.assign(prefix).append(WholeNumber(event, argument)))};
  };
  const std::uint64_t correlation =
      ParseNumber<std::uint64_t>(WholeNumber(event, kCorrelation)).value_or(UINT64_MAX);
  if (is_copy) return copies.push_back({correlation, span.begin, span.end - span.begin});
  WorkSize size{ReadExtents(event.arguments[kGrid]), ReadExtents(event.arguments[kBlock])};
  for (std::size_t axis = 0; axis < size.global.size(); ++axis)
    size.global[axis] *= size.local[axis];
  kernels.push_back({.name = NameId{names.Of(event.name)},
                     .device = labelled("GPU ", kDevice),
                     .queue = labelled("stream ", kStream),
                     .begin = span.begin,
                     .duration = span.end - span.begin,
                     .size = size});
  correlations.push_back(correlation);
}

}  // namespace opline::pytorch
