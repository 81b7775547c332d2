#pragma once

#include <opline/opline.h>

#include <map>
#include <string>
#include <string_view>

namespace opline::nvtx {

// A TensorRT engine, as far as its ranges show it. Any thread may call it.
class Engine {
 public:
  static bool IsInference(std::string_view domain, std::string_view range) {
    return domain == "TensorRT" && (range.starts_with("ExecutionContext::enqueue") ||
                                    range.starts_with("ExecutionContext::execute"));
  }
  // Of a range inside such a one.
  static bool IsLayer(std::string_view range) { return !range.starts_with("ExecutionContext::"); }
  static Engine& BeginningWith(std::string_view first_layer);

  opline_id model() const { return model_; }
  opline_id StepNamed(std::string_view name);

 private:
  opline_id model_ = 0;
  std::map<std::string, opline_id, std::less<>> steps_;
};

}  // namespace opline::nvtx
