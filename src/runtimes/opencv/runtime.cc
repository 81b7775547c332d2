#include <array>

#include "kit/runtime.h"

namespace opline::opencv {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"OpenCV DNN"};
constexpr HookInfo kHook{.name = "opencv", .title = "OpenCV"};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{
    .name = "opencv", .title = "OpenCV", .aliases = kAliases, .hook = &kHook};

}  // namespace opline::opencv
