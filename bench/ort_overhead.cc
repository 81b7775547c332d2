// What profiling adds to a model's latency, beside ONNX Runtime's built-in profiler.
//
//   opline record --hooks none -- ort_overhead MODEL TARGET [DIM=N...]
//
// Every variant is timed in every round, and each ratio is the median of the rounds' ratios.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <random>

#include "analysis/statistics.h"
#include "app/runtimes.h"
#include "driver/find_library.h"
#include "driver/inputs/inputs.h"
#include "runtimes/onnxruntime/runner/profiled_model.h"
#include "runtimes/onnxruntime/runner/self_check.h"

namespace opline {
namespace {

constexpr int kRounds = 600;
constexpr int kRunsPerRound = 3;
// The built-in profiler holds a kilobyte for each event, and stops at a million.
constexpr int kBuiltInEvery = 10;

using Variant = std::function<Result<Nanos>()>;

// The first run brings the variant's weights and code back into the caches.
Result<double> TimeRound(const Variant& run) {
  std::vector<double> times;
  for (int i = 0; i <= kRunsPerRound; ++i) {
    OPLINE_LET(latency, run());
    if (i > 0) times.push_back(static_cast<double>(latency.count()));
  }
  return Summarize(times).value_or(Stats()).median;
}

Result<onnxruntime::Session> PlainSession(const onnxruntime::Api& api,
                                          const runner::LoadRequest& request,
                                          const std::string& profile_prefix) {
  OPLINE_LET(session, onnxruntime::Session::Create(api, {.model_path = request.model_path,
                                                         .threads = request.threads,
                                                         .profile_prefix = profile_prefix}));
  OPLINE_TRY(session.AddInputs(request.inputs));
  return std::move(session);
}

Variant Unhooked(onnxruntime::Session& session, const onnxruntime::DispatchHook& hook) {
  return [&]() -> Result<Nanos> {
    OPLINE_TRY(hook.Set(false));
    const Nanos begin = MonotonicNow();
    OPLINE_TRY(session.Run());
    const Nanos latency = MonotonicNow() - begin;
    session.DropOutputs();
    return latency;
  };
}

double Median(const std::vector<double>& values) {
  return Summarize(values).value_or(Stats()).median;
}

std::string RatioText(const std::vector<double>& ratios) {
  const Interval interval = MedianInterval(ratios).value_or(Interval());
  return fmt::format("{:.3f} ({:.3f} to {:.3f})", Median(ratios), interval.low, interval.high);
}

Status Benchmark(const std::string& path, double target, const InputOptions& input_options) {
  if (opline_is_recording() == 0) return Error{"run this under 'opline record'"};
  OPLINE_LET(model_file, ModelFile::Identify(path, KnownFormats()));
  OPLINE_LET(callable, Callable::Of(model_file, "", "--"));
  OPLINE_LET(made, MakeInputs(callable, input_options));
  OPLINE_LET(library, FindLibrary(*FindRuntime("onnxruntime"), ""));
  OPLINE_LET(api, onnxruntime::Api::Load(library.path));
  onnxruntime::Runtime runtime(api);
  OPLINE_LET(scratch, TempDir::Create());
  OPLINE_LET(checked, onnxruntime::FindAndCheckHook(runtime, scratch.path()));
  const runner::LoadRequest request{path, scratch.path(), "CPU", 1, made.inputs};
  OPLINE_LET(model, onnxruntime::ProfiledModel::Load(runtime, request, checked));
  OPLINE_TRY(model.Calibrate());
  OPLINE_LET(untouched, PlainSession(api, request, ""));
  OPLINE_LET(built_in, PlainSession(api, request, scratch.path() / "built-in"));

  enum { kOff, kOn, kUntouched, kBuiltIn };
  const std::array<Variant, 4> variants = {[&] { return model.Run(runner::RunMode::kUnprofiled); },
                                           [&] { return model.Run(runner::RunMode::kProfiled); },
                                           Unhooked(untouched, checked),
                                           Unhooked(built_in, checked)};
  std::array<int, 4> order = {kOff, kOn, kUntouched, kBuiltIn};
  std::mt19937 random;
  std::vector<double> latency, hook, against_untouched, theirs;
  for (int round = 0; round < kRounds; ++round) {
    std::array<double, 4> times{};
    std::shuffle(order.begin(), order.end(), random);
    for (const int variant : order) {
      if (variant == kBuiltIn && round % kBuiltInEvery != 0) continue;
      OPLINE_LET(time, TimeRound(variants[variant]));
      times[variant] = time;
    }
    latency.push_back(times[kOff]);
    hook.push_back(times[kOn] / times[kOff]);
    against_untouched.push_back(times[kOn] / times[kUntouched]);
    if (times[kBuiltIn] > 0) theirs.push_back(times[kBuiltIn] / times[kUntouched]);
  }
  fmt::print("{} on {}, {:.0f} us unprofiled\n", std::filesystem::path(path).filename().string(),
             api.version, Median(latency) / 1000);
  fmt::print("  opline             {}  target {:.2f}: {}\n", RatioText(hook), target,
             Median(hook) <= target ? "met" : "MISSED");
  fmt::print("  ...other session   {}  against one that opline never touched\n",
             RatioText(against_untouched));
  fmt::print("  built-in profiler  {}\n", RatioText(theirs));
  return {};
}

}  // namespace
}  // namespace opline

int main(int argc, char** argv) {
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  const opline::Status status =
      argc < 3 ? opline::Error{"usage: ort_overhead MODEL TARGET [DIM=N...]"}
               : opline::Benchmark(argv[1], std::stod(argv[2]), {.dims = {argv + 3, argv + argc}});
  if (!status) fmt::print(stderr, "{}\n", status.error().what);
  return status ? 0 : 1;
}
