// Loads a model into the user's ONNX Runtime and runs it as the collector asks.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/message_socket.h"
#include "base/proto.h"
#include "runners/onnxruntime/profiled_model.h"
#include "runners/speed_probe.h"

namespace opline::ort {
namespace {

using runner::Reply;

class Runner {
 public:
  Result<Reply> Handle(const Message& request) {
    if (request.type == runner::kOpen) return With(request, &Runner::Open);
    if (api_ && request.type == runner::kCheck) return Check(*api_);
    if (api_ && request.type == runner::kLoad) return With(request, &Runner::Load);
    if (model_ && request.type == runner::kRun) return With(request, &Runner::Run);
    if (model_ && request.type == runner::kOutputs) {
      OPLINE_LET(outputs, model_->Outputs());
      return Reply{.outputs = std::move(outputs)};
    }
    if (model_ && request.type == runner::kFinish) {
      OPLINE_TRY(model_->Finish());
      opline_reset();  // Which records what the instruments read around all of it.
      return Reply();
    }
    return Unexpected();
  }

 private:
  static Error Unexpected() {
    return {"the runner does not match this opline", "install opline again", Fault::kRuntime};
  }

  template <typename Request>
  Result<Reply> With(const Message& message, Result<Reply> (Runner::*handle)(const Request&)) {
    const std::optional<Request> request = proto::Decode<Request>(message.payload);
    return request ? (this->*handle)(*request) : Unexpected();
  }

  Result<Reply> Open(const runner::OpenRequest& request) {
    OPLINE_LET(api, Api::Load(request.library));
    OPLINE_TRY(api.Check(api.DisableTelemetryEvents(api.environment)));
    OPLINE_LET(backends, api.Backends());
    api_ = std::make_unique<Api>(api);
    return Reply{.runtime_version = api.version, .backends = backends};
  }

  Result<Reply> Check(const Api& api) {
    OPLINE_LET(hook, FindAndCheckHook(api));
    hook_ = hook;
    return Reply();
  }

  Result<Reply> Load(const runner::LoadRequest& request) {
    model_.reset();
    OPLINE_LET(model,
               ProfiledModel::Load(*api_, request, request.why_no_hook ? std::nullopt : hook_));
    model_ = std::make_unique<ProfiledModel>(std::move(model));
    OPLINE_LET(mismatch, model_->Calibrate());
    return Reply{.profiled_run_limit = model_->profiled_run_limit(),
                 .hook_mismatch = mismatch,
                 .threads = model_->threads()};
  }

  Result<Reply> Run(const runner::RunRequest& request) {
    Reply reply;
    reply.latencies_ns.reserve(request.modes.size());
    for (const runner::RunMode mode : request.modes) {
      OPLINE_LET(latency, model_->Run(mode));
      reply.latencies_ns.push_back(latency.count());
    }
    if (request.probes) reply.probe_ns = runner::TimeSpeedProbe().count();
    return reply;
  }

  std::unique_ptr<Api> api_;
  std::optional<DispatchHook> hook_;
  std::unique_ptr<ProfiledModel> model_;
};

}  // namespace
}  // namespace opline::ort

int main() {
  namespace runner = opline::runner;
  // Reporting usage would take time from the runs, and profiling is not use.
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  opline::ort::Runner state;
  opline::MessageReader reader;
  opline::Message request;
  bool served = false;
  while (reader.Receive(runner::kControlFd, true, request) ==
         opline::MessageReader::State::kMessage) {
    auto result = state.Handle(request);
    runner::Reply reply;
    if (result) reply = std::move(*result);
    if (!result) reply.failure = {result.error().what, result.error().hint, result.error().fault};
    opline::SendMessage(runner::kControlFd, runner::kReply, opline::proto::Encode(reply));
    served = true;
  }
  if (!served) std::fputs("This program is started by 'opline run'.\n", stderr);
  // Tearing down a large model takes long, and some providers crash doing it.
  _exit(served ? 0 : 2);
}
