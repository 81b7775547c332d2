#pragma once

#include <cstdint>
#include <string>

#include "kit/hook/library.h"

// The functions of PyTorch's C++ libraries that we call, and the choice of what they tell us.
namespace opline::pytorch {

// An at::RecordFunction: one call of an operator, or of a node of the backward pass.
struct Record;

// What a thread is to hear of its operators.
enum class Listening : std::uint8_t { kNothing, kTimes, kShapes };

struct Listener {
  void (*begin)(const Record& record);
  void (*end)(const Record& record);
};

class Recorder;

// In one piece, as each look at a thread's variable is a call. It has no destructor, which would
// make each look check for construction too.
struct Thread {
  Listening listening = Listening::kNothing;
  // It is in an operator, and no other profiler was there when that began.
  bool hides_nested = false;
  Recorder* recorder = nullptr;
  // Replaces the listener for shapes, for as long as the layout is checked.
  const Listener* checker = nullptr;
};
extern constinit thread_local Thread g_thread;

bool DoOthersListen();

struct Core {
  // While a model is traced, to compile or export it, its operators compute nothing.
  bool IsTracing() const {
    return has_modes != nullptr && has_modes(false) && !has_modes(/*only_the_users=*/true);
  }

  const char* (*name_of)(const Record* record) = nullptr;
  // The number that the thread's next node of the backward pass will get.
  std::uint64_t (*next_node)() = nullptr;
  bool (*wants_gradients)() = nullptr;
  bool (*has_modes)(bool only_the_users) = nullptr;
  int (*count_threads)() = nullptr;
};
extern constinit Core g_core;

void AttachToCore(const hook::Library& library);

// Only a listener for shapes may read a record's values. Returns what is missing for it, if any.
std::string AddListeners(Listener for_times, Listener for_shapes, Listener for_nodes);

}  // namespace opline::pytorch
