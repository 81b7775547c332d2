#include <fmt/core.h>

#include <set>

#include "base/strings.h"
#include "cli/comparison_view.h"
#include "cli/progress_bar.h"
#include "cli/verbs.h"
#include "collector/signals.h"
#include "driver/trial.h"
#include "profile/run_size.h"

namespace opline::cli {
namespace {

Result<std::vector<std::int64_t>> ParseValues(const std::string& sweep) {
  constexpr std::size_t kMostValues = 12;  // Each has a process, and all are loaded at once.
  const Error bad{fmt::format("--sweep cannot be '{}'", sweep),
                  "give threads, prompt-tokens or a dimension, and 2 to 12 sizes: --sweep "
                  "threads=1,2 or --sweep "
                  "seq=32,128,512"};
  if (!Contains(sweep, "=")) return bad;
  std::set<std::int64_t> values;
  for (const std::string_view part :
       Split(std::string_view(sweep).substr(sweep.rfind('=') + 1), ",")) {
    const int value = ParseNumber<int>(part).value_or(0);
    if (value < 1 || (sweep.starts_with("threads=") && value > kMostThreads)) return bad;
    values.insert(value);
  }
  if (values.size() < 2 || values.size() > kMostValues) return bad;
  return std::vector(values.begin(), values.end());
}

Status RunSweep(const TuneArguments& arguments, const std::string& sweep, ProgressBar& bar) {
  OPLINE_LET(values, ParseValues(sweep));
  const std::string parameter = sweep.substr(0, sweep.rfind('='));
  std::vector<PreparedModel> models;
  for (const std::int64_t value : values) {
    ModelSetup setup = arguments.tune.setup;
    if (parameter == "threads") {
      setup.threads = static_cast<int>(value);
    } else if (parameter == "prompt-tokens") {
      setup.prompt_tokens = static_cast<int>(value);
      if (!setup.phase && values.front() > 1) setup.phase = kPrefillPhase;
    } else {
      setup.inputs.dims.push_back(fmt::format("{}={}", parameter, value));
    }
    OPLINE_LET(model, PreparedModel::From(setup, ContextForDriver()));
    models.push_back(std::move(model));
  }
  std::vector<PreparedModel*> all(models.size());
  std::transform(models.begin(), models.end(), all.begin(),
                 [](PreparedModel& model) { return &model; });
  const StopSignals signals;
  OPLINE_LET(contenders, RunTrial(all, {arguments.tune.rounds, arguments.tune.longest_ms},
                                  [&](const RunProgress& progress) { bar.Update(progress); }));
  bar.Erase();
  std::vector<Side> sides(contenders.size());
  for (std::size_t i = 0; i < sides.size(); ++i)
    sides[i] = std::move(contenders[i].phases.front().samples);
  return PrintComparison(MakeSweep(parameter, values, sides, arguments.by), arguments.view);
}

Status TryRemedies(const TuneArguments& arguments, ProgressBar& bar) {
  OPLINE_LET(tuning, opline::Tune(arguments.tune, ContextForDriver(),
                                  [&](const RunProgress& progress) { bar.Update(progress); }));
  bar.Erase();
  return PrintComparison(tuning, arguments.view);
}

}  // namespace

int Tune(const TuneArguments& arguments) {
  ProgressBar bar;
  const Status status =
      arguments.sweep ? RunSweep(arguments, *arguments.sweep, bar) : TryRemedies(arguments, bar);
  bar.Erase();
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
