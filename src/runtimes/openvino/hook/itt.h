#pragma once

#include <string>

#include "kit/hook/library.h"

// A collector for Intel's ITT, through which the CPU plug-in marks each node that it executes.
namespace opline::openvino {

// A text that the plug-in has registered. It is never freed.
struct TaskName;
const char* TextOf(const TaskName* name);

class NodeListener {
 public:
  // Before 2026.0 a node's task is named by its type, and before 2025.4 `name` is null.
  virtual void Begin(const TaskName* name, bool is_type) = 0;
  virtual void End() = 0;

 protected:
  ~NodeListener() = default;
};

// Hears of the nodes that this thread executes.
extern constinit thread_local NodeListener* g_listener;

// Only this library learns of the collector, and only if the user has named no other.
void OfferCollectorTo(const hook::Library& plugin);
bool HasOtherCollector();
void FollowNodes(bool follows);

}  // namespace opline::openvino
