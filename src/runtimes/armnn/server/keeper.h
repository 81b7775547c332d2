#pragma once

#include "base/files.h"
#include "base/result.h"

namespace opline::armnn {

// Arm NN aborts its program when the server hangs up. So a small process holds every connection
// too. Once we are gone, however that happened, it tells the clients to stop sending and outlives
// them.
class ConnectionKeeper {
 public:
  // Call it while this process has one thread.
  static Result<ConnectionKeeper> Start();

  void Hold(int connection) const;

 private:
  explicit ConnectionKeeper(UniqueFd control) : control_(std::move(control)) {}
  UniqueFd control_;
};

}  // namespace opline::armnn
