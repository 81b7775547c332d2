#include "kit/runtime.h"

namespace opline::openmp {
namespace {

constexpr HookInfo kHook{.name = "openmp", .title = "OpenMP"};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "openmp", .title = "OpenMP", .hook = &kHook};

}  // namespace opline::openmp
