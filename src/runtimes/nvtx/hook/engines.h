#pragma once

#include <opline/opline.h>

#include <string_view>

namespace opline::nvtx {

struct Engine;
struct Sequence;

// One inference of a TensorRT engine, as its ranges show it. Nothing names the engine, so the
// sequence of its steps stands for it. A run must begin before that is known: it begins as a run of
// the likeliest engine, and is left out if it was another's.
class Inference {
 public:
  static bool IsOne(std::string_view domain, std::string_view range) {
    return domain == "TensorRT" && (range.starts_with("ExecutionContext::enqueue") ||
                                    range.starts_with("ExecutionContext::execute"));
  }
  // Of a range inside one.
  static bool IsStep(std::string_view range) { return !range.starts_with("ExecutionContext::"); }

  // Returns 0 for a step that the run's engine does not have.
  opline_id BeginStep(std::string_view name);
  void End();

 private:
  Engine* engine_ = nullptr;
  Sequence* first_ = nullptr;
  Sequence* so_far_ = nullptr;  // Null once there is no room for more.
};

}  // namespace opline::nvtx
