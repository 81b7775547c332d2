#include "runtimes/litert/hook/xnnpack_kernel.h"

#include <optional>
#include <utility>

#include "kit/hook/wrap.h"
#include "kit/hook/xnnpack_clock.h"
#include "runtimes/litert/hook/interpreter.h"

namespace opline::litert {
namespace {

// XNNPACK decides here, once, whether it reads the clock.
void* MakePartition(hook::Next<void*(Context*, const char*, std::size_t)> next, Context* context,
                    const char* options, std::size_t size) {
  Interpreter::NoteDelegate(context);
  std::optional<OperationList> profiler;
  if (context->profiler == nullptr) profiler.emplace(*context);
  return next(context, options, size);
}

// The wheels export nothing of XNNPACK. But its delegate gives each partition a copy of one
// constant, which can be told by its four functions and its name.
[[gnu::no_sanitize("address")]] bool IsXnnpackKernel(const hook::Library& library,
                                                     const Registration& one) {
  if (one.profiling_text != nullptr || one.code != 0 || one.custom_name == nullptr ||
      one.opaque != nullptr || one.invoke == nullptr)
    return false;
  return library.Holds(reinterpret_cast<const void*>(one.init)) && library.Holds(one.release) &&
         library.Holds(one.prepare) && library.Holds(reinterpret_cast<const void*>(one.invoke)) &&
         library.Holds(one.custom_name) &&
         library.Holds(one.custom_name + kXnnpackDelegate.size()) &&
         std::string_view(one.custom_name, kXnnpackDelegate.size()) == kXnnpackDelegate;
}

}  // namespace

void HookXnnpack(const hook::Library& library) {
  for (const ElfW(Phdr) & segment : library.segments()) {
    if (segment.p_type != PT_GNU_RELRO || segment.p_vaddr % alignof(Registration) != 0) continue;
    for (std::size_t at = 0; at + sizeof(Registration) <= segment.p_memsz; at += sizeof(void*)) {
      const auto& one = *reinterpret_cast<Registration*>(library.AddressOf(segment.p_vaddr + at));
      if (!IsXnnpackKernel(library, one)) continue;
      hook::RedirectXnnpackClock(library);
      if (void* wrapper = hook::Wrap<MakePartition>(reinterpret_cast<void*>(one.init)))
        library.Write(&one.init, wrapper);
    }
  }
}

OperationList::OperationList(Context& context)
    : context_(context), programs_(std::exchange(context.profiler, this)) {}

OperationList::~OperationList() { context_.profiler = programs_; }

void OperationList::AddEvent(const char* tag, int type, std::uint64_t metric, std::int64_t first,
                             std::int64_t second) {
  constexpr int kDelegatesOperation = 8;
  if (type == kDelegatesOperation) {
    names.emplace_back(tag);
    microseconds.push_back(metric);
  }
  if (programs_ == nullptr) return;
  constexpr std::size_t kPlace = 5;  // The destructor takes two.
  using Add = void (*)(void*, const char*, int, std::uint64_t, std::int64_t, std::int64_t);
  (*static_cast<Add**>(programs_))[kPlace](programs_, tag, type, metric, first, second);
}

}  // namespace opline::litert
