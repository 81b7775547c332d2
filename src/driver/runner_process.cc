#include "driver/runner_process.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/proto.h"
#include "base/strings.h"
#include "collector/installation.h"
#include "collector/signals.h"

namespace opline {

Result<std::unique_ptr<RunnerProcess>> RunnerProcess::Start(const RuntimeLibrary& library,
                                                            Collector* collector,
                                                            const DriverContext& context) {
  OPLINE_LET(program, FindHelper("opline-" + std::string(library.runtime->name)));
  OPLINE_LET(environment, context.runner_environment(library.runtime->run->other_hooks));
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return Error{"cannot open a socket: " + ErrnoText(errno), "", Fault::kRuntime};
  }
  UniqueFd ours(ends[0]);
  UniqueFd theirs(ends[1]);
  // Whatever the runtime prints must not end up in the report on our standard output.
  ChildOptions options{
      .command = {program, library.path},
      .environment = std::move(environment),
      .descriptors = {{theirs.get(), runner::kControlFd}, {STDERR_FILENO, STDOUT_FILENO}},
      .helper = true};
  if (collector != nullptr) options.environment.merge(collector->environment());
  OPLINE_LET(child, Child::Start(options));
  theirs = UniqueFd();

  auto process = std::make_unique<RunnerProcess>(std::move(child), std::move(ours), collector);
  auto opened = process->Call(runner::kOpen, proto::Encode(runner::OpenRequest{library.path}));
  // The loader begins with the name that it could not find, which may be a dependency's.
  if (!opened && library.is_guess &&
      Contains(opened.error().what, ": " + library.path + ": cannot open shared object file")) {
    return LibraryNotFound(*library.runtime);
  }
  if (!opened) return opened.error();
  process->runtime_ = std::move(*opened);
  return process;
}

Result<runner::Reply> RunnerProcess::Call(char type, const std::string& request,
                                          const std::function<bool()>& give_up) {
  SendMessage(socket_.get(), type, request);
  while (collector_ != nullptr && !collector_->Serve(socket_.get())) {
    if (give_up ? give_up() : StopSignals::count() > 0) {
      Stop();
      return Error{"interrupted", "", Fault::kInterrupted};
    }
  }
  Message message;
  if (MessageReader().Receive(socket_.get(), true, message) != MessageReader::State::kMessage) {
    const Exit exit = child_.Wait();
    // A signal to our whole process group, as from `timeout`, is no fault of the runtime.
    if (StopSignals::count() > 0) return Error{"interrupted", "", Fault::kInterrupted};
    crashed_ = true;
    return Error{"the runtime " + exit.Text(),
                 exit.signal == SIGKILL ? "it may have run out of memory: try smaller inputs"
                                        : "try another version of it, or other inputs",
                 Fault::kRuntime};
  }
  runner::Reply reply = proto::Decode<runner::Reply>(message.payload).value_or(runner::Reply());
  if (reply.failure) return Error{reply.failure->what, reply.failure->hint, reply.failure->fault};
  return reply;
}

Result<std::string> RunnerProcess::MakeScratch() {
  OPLINE_LET(directory, TempDir::Create());
  return scratch_.emplace(std::move(directory)).path().string();
}

std::optional<std::string> RunnerProcess::CheckHook(const SelfCheck& check) {
  const Result<std::string> scratch = MakeScratch();
  const Result<runner::Reply> checked = scratch ? Call(runner::kCheck, *scratch) : scratch.error();
  scratch_.reset();
  if (checked) return std::nullopt;
  return fmt::format("the {} failed its self-check ({})", check.subject, checked.error().what);
}

format::Descriptions DescribeMetered(const runner::RunRequest& request,
                                     const runner::Reply& reply) {
  format::Descriptions descriptions;
  for (std::size_t i = 0; i < std::min(request.modes.size(), reply.runs.size()); ++i) {
    const runner::TimedRun& run = reply.runs[i];
    if (run.is_metered && request.modes[i] != runner::RunMode::kUnprofiled)
      descriptions.metered_runs.push_back(
          {run.begin_ns, run.end_ns, run.preempted_ns, run.asleep_ns, run.stalls});
  }
  return descriptions;
}

}  // namespace opline
