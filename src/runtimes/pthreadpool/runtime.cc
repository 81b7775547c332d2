#include "kit/runtime.h"

namespace opline::pthreadpool {
namespace {

constexpr HookInfo kHook{.name = "pthreadpool", .title = "pthreadpool"};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{
    .name = "pthreadpool", .title = "pthreadpool", .hook = &kHook};

}  // namespace opline::pthreadpool
