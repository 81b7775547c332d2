#pragma once

namespace opline::onnxruntime {

// Like onnxruntime::Status, it cannot travel in a register, so it is built in the caller's place.
struct RuntimeStatus {
  RuntimeStatus(const RuntimeStatus&) = delete;
  ~RuntimeStatus() {}  // NOLINT(modernize-use-equals-default): it must not be trivial.
  void* state;
};

}  // namespace opline::onnxruntime
