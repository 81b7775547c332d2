// armnn_parser MODEL BACKENDS_FOLDER BACKEND RUNS [bytes | threads | again | json=PATH |
// timed[=json]] Runs a TFLite file on Arm NN 20.08 or 23.08, and prints a checksum of its outputs.
#include <algorithm>
#include <armnn/ArmNN.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <fstream>
#include <iterator>
#include <list>
#include <thread>

#include "checksum.h"
#include "timed.h"

namespace {

class Tensors {
 public:
  explicit Tensors(const armnnTfLiteParser::ITfLiteParser& parser) {
    for (const std::string& name : parser.GetSubgraphInputTensorNames(0)) {
      auto [id, info] = parser.GetNetworkInputBindingInfo(0, name);
#if ARMNN_MAJOR_VERSION >= 33
      info.SetConstant();
#endif
      inputs.emplace_back(id, armnn::ConstTensor(info, Allocate(info)));
    }
    for (const std::string& name : parser.GetSubgraphOutputTensorNames(0)) {
      const auto [id, info] = parser.GetNetworkOutputBindingInfo(0, name);
      outputs.emplace_back(id, armnn::Tensor(info, Allocate(info)));
    }
  }

  const Bytes& result() const { return buffers_.back(); }

  armnn::InputTensors inputs;
  armnn::OutputTensors outputs;

 private:
  void* Allocate(const armnn::TensorInfo& info) {
    return buffers_.emplace_back(SomeBytes(info.GetNumBytes())).data();
  }

  std::list<Bytes> buffers_;
};

armnn::INetworkProperties Properties([[maybe_unused]] bool is_concurrent,
                                     [[maybe_unused]] bool profiles) {
#if ARMNN_MAJOR_VERSION >= 33
  return {is_concurrent, armnn::MemorySource::Undefined, armnn::MemorySource::Undefined, profiles,
          profiles ? armnn::ProfilingDetailsMethod::DetailsWithEvents
                   : armnn::ProfilingDetailsMethod::Undefined};
#else
  return {};
#endif
}

void RunOnTwoThreads(armnn::IRuntime& runtime, armnn::NetworkId id, int runs,
                     const armnnTfLiteParser::ITfLiteParser& parser) {
  const auto work = [&](const Tensors& tensors) {
#if ARMNN_MAJOR_VERSION >= 33
    const auto memory = runtime.CreateWorkingMemHandle(id);
    for (int run = 0; run < runs; ++run) runtime.Execute(*memory, tensors.inputs, tensors.outputs);
#else
    // This version has no concurrent runs.
    static std::mutex turn;
    const std::lock_guard lock(turn);
    for (int run = 0; run < runs; ++run)
      runtime.EnqueueWorkload(id, tensors.inputs, tensors.outputs);
#endif
  };
  const Tensors ours(parser), theirs(parser);
  std::thread other(work, std::cref(theirs));
  work(ours);
  other.join();
  PrintChecksum(theirs.result());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 5 ? argv[5] : "";
  const int runs = std::stoi(argv[4]);
  const bool profiles = mode.starts_with("json=") || mode == "timed=json";
  armnn::IRuntime::CreationOptions options;
  options.m_DynamicBackendsPath = argv[2];
  const armnn::IRuntimePtr runtime = armnn::IRuntime::Create(options);
  const auto parser = armnnTfLiteParser::ITfLiteParser::Create();
  for (int round = 0; round < (mode == "again" ? 3 : 1); ++round) {
    std::ifstream file(argv[1], std::ios::binary);
    const armnn::INetworkPtr network =
        mode == "bytes" ? parser->CreateNetworkFromBinary({std::istreambuf_iterator(file), {}})
                        : parser->CreateNetworkFromBinaryFile(argv[1]);
    armnn::NetworkId id = 0;
    std::string message;
    runtime->LoadNetwork(id,
                         armnn::Optimize(*network, {argv[3], "CpuRef"}, runtime->GetDeviceSpec()),
                         message, Properties(mode == "threads", profiles));
    runtime->GetProfiler(id)->EnableProfiling(profiles);
    const Tensors tensors(*parser);
    const auto run = [&] { runtime->EnqueueWorkload(id, tensors.inputs, tensors.outputs); };
    if (mode == "threads") {
      RunOnTwoThreads(*runtime, id, runs, *parser);
    } else if (mode.starts_with("timed")) {
      TimeOnRequest(run);
    } else {
      for (int i = 0; i < runs; ++i) run();
      PrintChecksum(tensors.result());
    }
    if (mode.starts_with("json=")) {
      std::ofstream profile(mode.substr(mode.find('=') + 1));
      runtime->GetProfiler(id)->Print(profile);
    }
    runtime->GetProfiler(id)->EnableProfiling(false);
    runtime->UnloadNetwork(id);
  }
}
