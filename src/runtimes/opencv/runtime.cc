#include <array>

#include "kit/runtime.h"

namespace opline::opencv {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"OpenCV DNN"};
constexpr HookInfo kHook{.name = "opencv", .title = "OpenCV"};

using enum BackendClass;
constexpr std::array kBackends = {KnownBackend{"CPU", {kCpu}}, KnownBackend{"OpenCL", {kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "opencv",
                                          .title = "OpenCV",
                                          .aliases = kAliases,
                                          .backends = kBackends,
                                          .hook = &kHook};

}  // namespace opline::opencv
