#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/tensor_type.h"

// The private line between the driver and a runner. Each request gets one Reply.
namespace opline::runner {

// The runner finds the socket here. Its argument is the library that it will be told to open.
inline constexpr int kControlFd = 3;

inline constexpr char kOpen = 'O';     // OpenRequest: load the runtime's library.
inline constexpr char kCheck = 'C';    // Try the hook on a model of its own, in this directory.
inline constexpr char kLoad = 'L';     // LoadRequest
inline constexpr char kRun = 'R';      // RunRequest
inline constexpr char kFinish = 'F';   // No more runs are profiled: record what is held back.
inline constexpr char kOutputs = 'V';  // Run once, unprofiled, and return the values.
inline constexpr char kReply = 'r';

// For opline_attach_graph: a graph from EncodeGraph, where a file cannot be stripped of its
// weights.
inline constexpr const char* kLayersFormat = "opline";

struct OpenRequest {
  std::string library;
  static void Fields(auto& self, auto field) { field(1, self.library); }
};

// How an input changes from one run of a generation to the next.
enum class Feed : std::uint8_t {
  kUnchanged,
  kTokens,
  kMask,
  kPositions,
  kPastLength,
  kTotalLength,
  kLastPosition,
  kUsesCache,
  kLastOutput,    // It is what the run before gave.
  kFirstOutput,   // It is what the first run gave.
  kSharedOutput,  // The model updates it in place.
};

struct Input {
  std::string name;
  std::string data_type;
  Shape shape;
  std::string data;  // In C order.
  bool is_synthetic = false;
  std::vector<std::string> texts{};  // In place of `data`, for strings.
  std::string sequence{};            // The model's input, if this is one of the tensors in it.
  Feed feed = Feed::kUnchanged;
  std::string output{};  // That is fed to it.
  static void Fields(auto& self, auto field) {
    field(1, self.name), field(2, self.data_type), field(3, self.shape), field(4, self.data);
    field(5, self.is_synthetic), field(6, self.texts), field(7, self.sequence);
    field(8, self.feed), field(9, self.output);
  }
};

// For a language model, each of the runner's runs is a prompt and the tokens after it.
struct Generation {
  std::int32_t prompt_tokens = 0;
  std::int32_t decode_tokens = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.prompt_tokens), field(2, self.decode_tokens);
  }
};

struct LoadRequest {
  std::string model_path;
  std::string scratch_directory;  // For the files of the runtime's own profiler.
  std::string backend;
  std::int32_t threads = 0;  // 0 leaves the choice to the runtime.
  std::vector<Input> inputs;
  // Set if the runtime's own profiler is to time the steps.
  std::optional<std::string> why_no_hook;
  std::string edited_path;     // Loaded in place of the model, whose external data it shares.
  std::string options;         // The runtime's own, from an OptionChange.
  std::uint32_t subgraph = 0;  // Of the signature to run.
  std::vector<std::string> operator_libraries;
  std::optional<Generation> generation{};  // Then the inputs are those of its first run.
  std::string source_layers{};  // Of the file that --model names, to attach in kLayersFormat.
  static void Fields(auto& self, auto field) {
    field(1, self.model_path), field(2, self.scratch_directory), field(3, self.backend);
    field(4, self.threads), field(5, self.inputs), field(6, self.why_no_hook);
    field(7, self.edited_path), field(8, self.options), field(9, self.subgraph);
    field(10, self.operator_libraries), field(11, self.generation), field(12, self.source_layers);
  }
};

enum class RunMode : std::uint8_t { kProfiled, kWarmup, kUnprofiled };

struct RunRequest {
  std::vector<RunMode> modes;
  bool probes = false;  // Whether to time the speed probe afterwards.
  static void Fields(auto& self, auto field) { field(1, self.modes), field(2, self.probes); }
};

struct Failure {
  std::string what;
  std::string hint;
  Fault fault = Fault::kRuntime;
  static void Fields(auto& self, auto field) {
    field(1, self.what), field(2, self.hint), field(3, self.fault);
  }
};

// What the runner saw of one run. Times are by the monotonic clock.
struct TimedRun {
  std::int64_t net_ns() const { return latency_ns - preempted_ns; }

  std::int64_t latency_ns = 0;
  std::int64_t begin_ns = 0;  // These two lie a little outside it.
  std::int64_t end_ns = 0;
  bool is_metered = false;  // Then the rest is known, of the thread that called the runtime.
  std::int64_t preempted_ns = 0;
  std::int64_t asleep_ns = 0;
  std::uint32_t stalls = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.latency_ns), field(2, self.begin_ns), field(3, self.end_ns);
    field(4, self.is_metered), field(5, self.preempted_ns), field(6, self.asleep_ns);
    field(7, self.stalls);
  }
};

struct Reply {
  std::optional<Failure> failure;
  std::string runtime_version;        // To kOpen.
  std::vector<std::string> backends;  // To kOpen.
  std::vector<TimedRun> runs;         // To kRun.
  // To kLoad: set if profiling cannot be switched between runs. At most this many can be profiled.
  std::optional<std::int64_t> profiled_run_limit;
  std::int32_t threads = 0;   // To kLoad; 0 if unknown.
  std::int64_t load_ns = 0;   // To kLoad: what the runtime itself took; 0 if unknown.
  std::int64_t probe_ns = 0;  // To kRun.
  // To kOutputs. One that is no tensor of numbers has only its name. One without a name has only
  // its data, and perhaps its shape: the rest is that of the model's output in the same place.
  std::vector<Input> outputs;
  static void Fields(auto& self, auto field) {
    field(1, self.failure), field(2, self.runtime_version), field(3, self.backends);
    field(4, self.runs), field(5, self.profiled_run_limit);
    field(7, self.threads), field(8, self.probe_ns), field(9, self.outputs),
        field(10, self.load_ns);
  }
};

}  // namespace opline::runner
