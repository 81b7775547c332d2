#pragma once

#include "base/result.h"
#include "base/units.h"
#include "kit/runner/protocol.h"

namespace opline::runner {

// What a runner does for each request of the protocol, which come in this order.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual Result<Reply> Open(const std::string& library) = 0;
  virtual Status Check(const std::string& /*scratch*/) { return {}; }
  virtual Result<Reply> Load(const LoadRequest& request) = 0;
  virtual Result<Nanos> Run(RunMode mode) = 0;
  virtual Result<std::vector<Input>> Outputs();
  virtual Status Finish() { return {}; }
};

// Answers the collector until it hangs up, and then ends the process.
[[noreturn]] void Serve(Runtime& runtime);

// "x=1x3x8 y=2"
std::string InputsText(const std::vector<Input>& inputs);

}  // namespace opline::runner
