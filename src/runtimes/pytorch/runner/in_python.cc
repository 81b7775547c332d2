// Answers the driver from inside Python, by calling exported_program.py.
#include "kit/runner/hooked_run.h"

namespace opline::pytorch {
namespace {

using runner::Reply;

// One that fails has called opline_runner_fail.
struct Script {
  void (*open)();
  void (*add_input)(const char* data, std::size_t size, const std::int64_t* shape, std::size_t rank,
                    bool is_synthetic);
  void (*add_operators)(const char* path);
  void (*load)(const char* path, int threads);
  void (*restore_inputs)();
  void (*run)();
  void (*compute_outputs)();
};

// What the script has said in its latest call.
struct Answer {
  std::optional<Error> failure;
  Reply reply;
  std::uint32_t* run_flags = nullptr;
};

Answer& TheAnswer() {
  static Answer answer;
  return answer;
}

Status TakeFailure() {
  if (std::optional<Error> failure = std::exchange(TheAnswer().failure, {})) return *failure;
  return {};
}

Result<Reply> TakeReply() {
  OPLINE_TRY(TakeFailure());
  return std::exchange(TheAnswer().reply, {});
}

class Runner : public runner::Runtime {
 public:
  explicit Runner(const Script& script) : script_(script) {}

  Result<Reply> Open(const std::string& /*library*/) override {
    script_.open();
    return TakeReply();
  }

  Result<Reply> Load(const runner::LoadRequest& request) override {
    OPLINE_TRY(runner::RequireHook(request));
    for (const runner::Input& input : request.inputs) {
      script_.add_input(input.data.data(), input.data.size(), input.shape.data(),
                        input.shape.size(), input.is_synthetic);
    }
    for (const std::string& library : request.operator_libraries) {
      script_.add_operators(library.c_str());
      OPLINE_TRY(TakeFailure());
    }
    script_.load(request.model_path.c_str(), request.threads);
    return TakeReply();
  }

  Result<Nanos> Run(runner::RunMode mode) override {
    script_.restore_inputs();
    return runner::TimeHookedRun(mode, *TheAnswer().run_flags, [&] {
      script_.run();
      return TakeFailure();
    });
  }

  Result<std::vector<runner::Input>> Outputs() override {
    opline_set_enabled(0);
    script_.compute_outputs();
    opline_set_enabled(1);
    OPLINE_LET(reply, TakeReply());
    return std::move(reply.outputs);
  }

 private:
  Script script_;
};

}  // namespace

#define OPLINE_FOR_PYTHON extern "C" [[gnu::visibility("default")]]

OPLINE_FOR_PYTHON void opline_runner_serve(decltype(Script::open) open,
                                           decltype(Script::add_input) add_input,
                                           decltype(Script::add_operators) add_operators,
                                           decltype(Script::load) load,
                                           decltype(Script::restore_inputs) restore_inputs,
                                           decltype(Script::run) run,
                                           decltype(Script::compute_outputs) compute_outputs) {
  Runner runtime({open, add_input, add_operators, load, restore_inputs, run, compute_outputs});
  runner::Serve(runtime);
}

OPLINE_FOR_PYTHON void opline_runner_fail(const char* what, const char* hint) {
  TheAnswer().failure = {what, hint, Fault::kRuntime};
}

OPLINE_FOR_PYTHON void opline_runner_opened(const char* version) {
  TheAnswer().reply = {.runtime_version = version, .backends = {"cpu"}};
}

OPLINE_FOR_PYTHON void opline_runner_loaded(int threads, std::uint32_t* run_flags) {
  TheAnswer().reply.threads = threads;
  TheAnswer().run_flags = run_flags;
}

OPLINE_FOR_PYTHON void opline_runner_add_output(const char* data, std::size_t size,
                                                const std::int64_t* shape, std::size_t rank) {
  TheAnswer().reply.outputs.push_back(
      {.shape = Shape(shape, shape + rank), .data = std::string(data, size)});
}

}  // namespace opline::pytorch
