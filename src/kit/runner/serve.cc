#include "kit/runner/serve.h"

#include <opline/opline.h>

#include <unistd.h>

#include <cstdio>

#include "base/message_socket.h"
#include "base/proto.h"
#include "base/thread_meter.h"
#include "kit/runner/speed_probe.h"

namespace opline::runner {
namespace {

class Server {
 public:
  explicit Server(Runtime& runtime) : runtime_(runtime) {}

  Result<Reply> Handle(const Message& request) {
    if (request.type == kOpen) return With(request, &Server::Open);
    if (is_open_ && request.type == kLoad) return With(request, &Server::Load);
    if (is_loaded_ && request.type == kRun) return With(request, &Server::Run);
    if (is_open_ && request.type == kCheck) {
      OPLINE_TRY(runtime_.Check(request.payload));
      return Reply();
    }
    if (is_loaded_ && request.type == kOutputs) {
      OPLINE_LET(outputs, runtime_.Outputs());
      return Reply{.outputs = std::move(outputs)};
    }
    if (is_loaded_ && request.type == kFinish) {
      OPLINE_TRY(runtime_.Finish());
      opline_reset();  // Which records what the instruments read around all of it.
      return Reply();
    }
    return Unexpected();
  }

 private:
  template <typename Request>
  Result<Reply> With(const Message& message, Result<Reply> (Server::*handle)(const Request&)) {
    const std::optional<Request> request = proto::Decode<Request>(message.payload);
    return request ? (this->*handle)(*request) : Unexpected();
  }

  Result<Reply> Open(const OpenRequest& request) {
    Result<Reply> reply = runtime_.Open(request.library);
    is_open_ = static_cast<bool>(reply);
    return reply;
  }

  Result<Reply> Load(const LoadRequest& request) {
    Result<Reply> reply = runtime_.Load(request);
    is_loaded_ = static_cast<bool>(reply);
    return reply;
  }

  Result<Reply> Run(const RunRequest& request) {
    Reply reply;
    reply.runs.reserve(request.modes.size());
    for (const RunMode mode : request.modes) {
      OPLINE_LET(run, RunOnce(mode));
      reply.runs.push_back(run);
    }
    if (request.probes) reply.probe_ns = TimeSpeedProbe().count();
    return reply;
  }

  Result<TimedRun> RunOnce(RunMode mode) {
    meter_.Read(false);
    const Nanos begin = MonotonicNow();
    OPLINE_LET(latency, runtime_.Run(mode));
    const OffProcessor off = meter_.Read(true);
    const Nanos end = MonotonicNow();
    // What may have fallen before or after the run itself is not taken for the run's.
    const auto within = [&](Nanos time) {
      return std::max(time - (end - begin - latency), Nanos(0)).count();
    };
    return TimedRun{latency.count(),       begin.count(),      end.count(), meter_.works(),
                    within(off.preempted), within(off.asleep), off.stalls};
  }

  Runtime& runtime_;
  ThreadMeter meter_;
  bool is_open_ = false;
  bool is_loaded_ = false;
};

}  // namespace

Error Unexpected() {
  return {"the runner does not match this opline", "install opline again", Fault::kRuntime};
}

void Serve(Runtime& runtime) {
  Server server(runtime);
  MessageReader reader;
  Message request;
  bool served = false;
  while (reader.Receive(kControlFd, true, request) == MessageReader::State::kMessage) {
    auto result = server.Handle(request);
    Reply reply;
    if (result) reply = std::move(*result);
    if (!result) reply.failure = {result.error().what, result.error().hint, result.error().fault};
    SendMessage(kControlFd, kReply, proto::Encode(reply));
    served = true;
  }
  if (!served) std::fputs("This program is started by 'opline run'.\n", stderr);
  // Tearing down a large model takes long, and some providers crash doing it.
  _exit(served ? 0 : 2);
}

std::string InputsText(const std::vector<Input>& inputs) {
  std::vector<std::string> parts;
  parts.reserve(inputs.size());
  for (const Input& input : inputs) parts.push_back(input.name + "=" + ShapeText(input.shape));
  return Join(parts, " ");
}

}  // namespace opline::runner
