// A program that uses ONNX Runtime's C interface, for program_overhead.py.
//
//   ort_program MODEL [DIM=N...]
//
// For each line of input it makes a few runs, and prints their median latency.
#include <fmt/core.h>

#include <iostream>

#include "analysis/statistics.h"
#include "app/runtimes.h"
#include "base/units.h"
#include "driver/find_library.h"
#include "driver/inputs/inputs.h"
#include "runtimes/onnxruntime/runner/session.h"

namespace opline {
namespace {

Status Serve(const std::string& path, const InputOptions& options) {
  OPLINE_LET(model_file, ModelFile::Identify(path, KnownFormats()));
  OPLINE_LET(callable, Callable::Of(model_file, "", "--"));
  OPLINE_LET(made, MakeInputs(callable, options));
  OPLINE_LET(library, FindLibrary(*FindRuntime("onnxruntime"), ""));
  OPLINE_LET(api, onnxruntime::Api::Load(library.path));
  OPLINE_LET(session, onnxruntime::Session::Create(api, {.model_path = path, .threads = 1}));
  OPLINE_TRY(session.AddInputs(made.inputs));
  for (int runs = 0; std::cin >> runs;) {
    std::vector<double> times;
    for (; runs > 0; --runs) {
      const Nanos begin = MonotonicNow();
      OPLINE_TRY(session.Run());
      times.push_back(static_cast<double>((MonotonicNow() - begin).count()));
      session.DropOutputs();
    }
    std::cout << Summarize(times).value_or(Stats()).median << std::endl;
  }
  return {};
}

}  // namespace
}  // namespace opline

int main(int argc, char** argv) {
  const opline::Status status = argc < 2
                                    ? opline::Error{"usage: ort_program MODEL [DIM=N...]"}
                                    : opline::Serve(argv[1], {.dims = {argv + 2, argv + argc}});
  if (!status) fmt::print(stderr, "{}\n", status.error().what);
  return status ? 0 : 1;
}
