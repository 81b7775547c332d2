#pragma once

#include "base/proto.h"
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
  // Of one more run. None, if the runner cannot read them.
  virtual Result<std::vector<Input>> Outputs() { return std::vector<Input>(); }
  virtual Status Finish() { return {}; }
};

// Answers the driver until it hangs up, and then ends the process.
[[noreturn]] void Serve(Runtime& runtime);

// For a request that this runner cannot read.
Error Unexpected();

// The runtime's own options, where an OptionChange made them with proto::Encode.
template <typename Options>
Result<Options> OptionsOf(const LoadRequest& request) {
  if (std::optional<Options> options = proto::Decode<Options>(request.options)) return *options;
  return Unexpected();
}

// "x=1x3x8 y=2"
std::string InputsText(const std::vector<Input>& inputs);

}  // namespace opline::runner
