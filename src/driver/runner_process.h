#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/message_socket.h"
#include "collector/child.h"
#include "collector/collector.h"
#include "driver/context.h"
#include "driver/find_library.h"
#include "kit/runner/protocol.h"

namespace opline {

// The driver's end of a runner. The runtime lives in that process, so its crash is only an
// error.
class RunnerProcess {
 public:
  // Starts it and has it load the runtime. Without a collector nothing is recorded.
  static Result<std::unique_ptr<RunnerProcess>> Start(const RuntimeLibrary& library,
                                                      Collector* collector,
                                                      const DriverContext& context);
  RunnerProcess(Child child, UniqueFd socket, Collector* collector)
      : child_(std::move(child)), socket_(std::move(socket)), collector_(collector) {}

  // Serves the collector until the reply comes. If `give_up` says so meanwhile, the runner is
  // killed.
  Result<runner::Reply> Call(char type, const std::string& request = {},
                             const std::function<bool()>& give_up = {});
  // Why the hook cannot be used, if it cannot. The runner may have died finding out.
  std::optional<std::string> CheckHook(const SelfCheck& check);
  // A directory for the runner's files. It is removed with this object, however the runner ends.
  Result<std::string> MakeScratch();
  pid_t pid() const { return child_.pid(); }
  void Stop() { child_.Kill(); }

  const runner::Reply& runtime() const { return runtime_; }
  bool alive() { return !child_.Poll(); }
  bool crashed() const { return crashed_; }

 private:
  std::optional<TempDir> scratch_;
  Child child_;
  UniqueFd socket_;
  Collector* collector_;
  runner::Reply runtime_;
  bool crashed_ = false;
};

// For the recording, where the runtime's own profiler times the runs and so the SDK cannot meter
// them.
format::Descriptions DescribeMetered(const runner::RunRequest& request, const runner::Reply& reply);

}  // namespace opline
