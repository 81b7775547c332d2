#pragma once

#include <cstddef>
#include <utility>

namespace opline::ort {

// A run under the built-in profiler leaves two small holes in the heap for each step. The runtime
// allocates several times a step, and with its blocks scattered over those holes every later run of
// a model of tiny operators is slower. This occupies the holes for as long as it lives.
class HeapPlugs {
 public:
  HeapPlugs() = default;
  HeapPlugs(HeapPlugs&& other) noexcept : last_(std::exchange(other.last_, nullptr)) {}
  ~HeapPlugs();

  // Call it on the thread that made the run, once all that was read from its profile is freed.
  // Returns the bytes that it took, which `steps` limits however many holes the program has made.
  std::size_t Fill(std::size_t steps);

 private:
  struct Plug;
  void FreeLast();

  Plug* last_ = nullptr;
};

}  // namespace opline::ort
