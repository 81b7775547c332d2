//   onnxruntime SCENARIO MODEL EXTENT...
//
// Uses ONNX Runtime's C++ interface on a model with one float input and one output.
#include <onnxruntime_cxx_api.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <locale>
#include <string>
#include <thread>
#include <vector>

namespace {

struct Runner {
  Runner(Ort::Session& given, std::vector<int64_t> shape) : session(given) {
    const Ort::AllocatorWithDefaultOptions allocator;
    input = Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size());
    std::fill_n(input.GetTensorMutableData<float>(),
                input.GetTensorTypeAndShapeInfo().GetElementCount(), 0.5F);
  }

  float Run() {
    return *session.Run({}, &input_name, &input, 1, &output_name, 1)[0].GetTensorData<float>();
  }

  Ort::Session& session;
  std::string names[2] = {session.GetInputNames()[0], session.GetOutputNames()[0]};
  const char* input_name = names[0].c_str();
  const char* output_name = names[1].c_str();
  Ort::Value input{nullptr};
};

void RunAsynchronously(Runner& runner, int runs) {
  static std::atomic<int> done = 0;
  static const Ort::RunOptions options;
  std::vector<Ort::Value> outputs(runs);
  for (Ort::Value& output : outputs) {
    runner.session.RunAsync(
        options, &runner.input_name, &runner.input, 1, &runner.output_name, &output, 1,
        [](void*, OrtValue**, size_t, OrtStatusPtr) { ++done; }, nullptr);
  }
  while (done < runs) std::this_thread::yield();
}

void Log(void* /*user*/, OrtLoggingLevel /*level*/, const char* /*category*/, const char* /*id*/,
         const char* /*place*/, const char* message) {
  std::puts(message);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string scenario = argv[1];
  if (std::getenv("LOCPATH") != nullptr) std::locale::global(std::locale(""));
  std::vector<int64_t> shape;
  for (int i = 3; i < argc; ++i) shape.push_back(std::stoi(argv[i]));
  const Ort::Env environment =
      scenario == "logger" ? Ort::Env(ORT_LOGGING_LEVEL_WARNING, "test", Log, nullptr) : Ort::Env();
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(scenario == "async" ? 3 : 1);
  if (scenario == "parallel") options.SetExecutionMode(ORT_PARALLEL);
  if (scenario == "own-files") options.EnableProfiling("own").SetOptimizedModelFilePath("own.onnx");
  std::ifstream file(argv[2], std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  Ort::Session session =
      scenario == "memory" ? Ort::Session(environment, bytes.data(), bytes.size(), options.Clone())
                           : Ort::Session(environment, argv[2], options.Clone());
  Runner runner(session, shape);

  if (scenario == "async") {
    RunAsynchronously(runner, 12);
  } else if (scenario == "threads") {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&] {
        for (int run = 0; run < 3; ++run) runner.Run();
      });
    }
    for (std::thread& thread : threads) thread.join();
  } else if (scenario == "binding") {
    Ort::IoBinding binding(session);
    binding.BindInput(runner.input_name, runner.input);
    binding.BindOutput(runner.output_name,
                       Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
    for (int run = 0; run < 12; ++run) session.Run({}, binding);
  } else {
    for (int run = 0; run < 12; ++run) std::printf("%f\n", runner.Run());
  }
  if (scenario != "own-files") {
    Ort::AllocatorWithDefaultOptions allocator;
    std::printf("profile '%s' from %lu\n", session.EndProfilingAllocated(allocator).get(),
                session.GetProfilingStartTimeNs());
  }
}
