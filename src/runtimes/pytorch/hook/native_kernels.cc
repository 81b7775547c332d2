// An AOTInductor package calls its kernels through its table of imports, with any arguments. Each
// gets a thunk that puts its number in the last register for floats, and jumps to one function.
#include "runtimes/pytorch/hook/native_kernels.h"

#include <dlfcn.h>

#include <bit>
#include <cstring>

#include "kit/hook/redirect.h"
#include "runtimes/pytorch/hook/recorder.h"

extern "C" {
[[gnu::visibility("hidden")]] extern const char opline_kernel_thunks[];  // NOLINT(*-c-arrays)
[[gnu::visibility("hidden"), gnu::used]] void* opline_kernel_entry = nullptr;
}

// clang-format off
asm(".pushsection .text\n .balign 32\n opline_kernel_thunks:\n .set .Lkernel, 0\n .rept 4096\n"
#if defined(__x86_64__)
    "endbr64\n mov $.Lkernel, %r11d\n movq %r11, %xmm7\n jmp *opline_kernel_entry(%rip)\n"
#else
    "hint 34\n mov x16, #.Lkernel\n fmov d7, x16\n adrp x16, opline_kernel_entry\n"
    "ldr x16, [x16, :lo12:opline_kernel_entry]\n br x16\n"
#endif
    ".balign 32\n .set .Lkernel, .Lkernel + 1\n .endr\n .popsection");
// clang-format on

namespace opline::pytorch {
namespace {

constexpr std::size_t kThunks = 4096, kThunkBytes = 32, kMostArguments = 128;

struct Kernel {
  void* function;
  const std::string* name;
};

std::array<Kernel, kThunks> g_kernels{};
std::size_t g_used = 0;  // Python's lock guards it.

template <std::size_t>
using Argument = hook::Word;

template <typename Positions>
struct Entry;

// What lies beyond the caller's real arguments is passed on too, and never used.
template <std::size_t... kPosition>
struct Entry<std::index_sequence<kPosition...>> {
  static hook::Word Call(Argument<kPosition>... words, double a, double b, double c, double d,
                         double e, double f, double g, double number) {
    const Kernel& kernel = g_kernels[std::bit_cast<std::uint64_t>(number)];
    const TimedKernel timed(*kernel.name);
    return reinterpret_cast<decltype(&Call)>(kernel.function)(words..., a, b, c, d, e, f, g, 0);
  }
};

// Imports are bound lazily, so the slot may not have it yet.
void* FunctionFor(const char* library, const char* name) {
  void* function = dlsym(RTLD_DEFAULT, name);
  if (void* handle = function == nullptr ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : nullptr) {
    function = dlsym(handle, name);
    dlclose(handle);
  }
  dlerror();
  return function;
}

// A package that is loaded again and again must not use them up.
const char* ThunkFor(void* function, const char* name) {
  std::size_t i = 0;
  while (i < g_used && (g_kernels[i].function != function || *g_kernels[i].name != name)) ++i;
  if (i == kThunks) return nullptr;
  if (i == g_used) g_kernels[g_used++] = {function, new std::string(name)};
  return opline_kernel_thunks + i * kThunkBytes;
}

}  // namespace

bool TimeNativeKernel(const char* library, const char* name, std::size_t arguments) {
  opline_kernel_entry =
      reinterpret_cast<void*>(&Entry<std::make_index_sequence<kMostArguments>>::Call);
  void* function = arguments <= kMostArguments ? FunctionFor(library, name) : nullptr;
  const char* thunk = function != nullptr ? ThunkFor(function, name) : nullptr;
  bool is_done = false;
  for (const hook::Library& loaded : hook::LoadedLibraries()) {
    if (thunk == nullptr || std::strcmp(loaded.path(), library) != 0) continue;
    loaded.ForEachImport([&](void** slot, const char* imported) {
      if (std::strcmp(imported, name) == 0) is_done = loaded.Write(slot, thunk);
    });
  }
  return is_done;
}

}  // namespace opline::pytorch
