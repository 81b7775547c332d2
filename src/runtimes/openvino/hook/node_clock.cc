#include "runtimes/openvino/hook/node_clock.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>

#include "runtimes/openvino/hook/itt.h"

namespace opline::openvino {

constinit thread_local bool g_rounds_up = false;

namespace {

using SystemTime = std::chrono::system_clock::time_point;

struct OpenNode {
  const void* frame = nullptr;
  SystemTime begin;
};
constinit thread_local OpenNode g_open_node;

// A node's two readings come from one function. Those of a loop's body lie deeper in the stack.
SystemTime ReadClock() {
  if (g_listener == nullptr) return std::chrono::system_clock::now();
  const void* frame = __builtin_frame_address(0);
  OpenNode& open = g_open_node;
  if (open.frame == nullptr) {
    open = {frame, std::chrono::system_clock::now()};
    g_listener->Begin(nullptr, true);
    return open.begin;
  }
  if (frame != open.frame) return std::chrono::system_clock::now();
  g_listener->End();
  open.frame = nullptr;
  const SystemTime now = std::chrono::system_clock::now();
  return g_rounds_up ? std::max(now, open.begin + std::chrono::microseconds(1)) : now;
}

// The bits of a string of the host's, in libstdc++'s two layouts.
struct OldText {
  const char* text;
};
struct NewText {
  const char* text;
  std::size_t size;
  std::array<char, 16> room{};
};
struct ByText {
  bool operator()(const auto& a, const auto& b) const { return std::strcmp(a.text, b.text) < 0; }
};

// OpenVINO only reads the map, so its entries are borrowed bit by bit.
template <typename Text>
std::shared_ptr<const void> Extended(const void* settings, Text key, const Api::Any& value) {
  using Map = std::map<Text, Api::Any, ByText>;
  auto extended = std::make_shared<Map>(*static_cast<const Map*>(settings));
  extended->try_emplace(key, value);
  return extended;
}

}  // namespace

void FollowClockOf(const hook::Library& plugin) {
  plugin.ForEachImport([&](void** slot, std::string_view name) {
    if (name == "_ZNSt6chrono3_V212system_clock3nowEv")
      plugin.Write(slot, reinterpret_cast<void*>(&ReadClock));
  });
}

std::shared_ptr<const void> WithCounters(const void* settings, const Api& api) {
  // An old string lies behind this header. A count below zero says that copies may not share it.
  static constexpr struct {
    std::size_t size = 10, capacity = 10;
    std::int64_t count = -1;
    std::array<char, 11> text{"PERF_COUNT"};
  } kKey;
  static const Api::Any kYes = api.AnyOf("YES");
  return api.has_old_strings ? Extended(settings, OldText{kKey.text.data()}, kYes)
                             : Extended(settings, NewText{kKey.text.data(), kKey.size}, kYes);
}

}  // namespace opline::openvino
