#include <fmt/core.h>

#include <algorithm>

#include "app/exporters.h"
#include "cli/comparison_view.h"
#include "cli/progress_bar.h"
#include "cli/verbs.h"
#include "driver/compare_models.h"
#include "exporters/csv/csv.h"
#include "exporters/html/html.h"
#include "models/model_file.h"

namespace opline::cli {
namespace {

Result<Compared> RunInTurn(const DiffArguments& arguments) {
  std::array setups = {arguments.setup, arguments.setup};
  for (const int side : {0, 1}) {
    setups[side].model = arguments.files[side];
    setups[side].phase = arguments.view.report.selection.phase;
  }
  ModelSetup& b = setups[1];
  setups[0].source_model = arguments.model;
  b.source_model = arguments.b_model.value_or(arguments.model);
  setups[0].shares_source_model = b.shares_source_model = !arguments.b_model;
  b.threads = arguments.b_threads.value_or(b.threads);
  b.backend = arguments.b_backend.value_or(b.backend);
  b.signature = arguments.b_signature.value_or(b.signature);
  b.runtime_library = arguments.b_runtime_library.value_or(b.runtime_library);
  if (!arguments.b_runtime.empty()) b.runtime = arguments.b_runtime;
  b.option_prefix = "--b-";
  ProgressBar bar;
  Result<Compared> compared = CompareModels(
      std::move(setups), {arguments.rounds, arguments.longest_ms, arguments.diff.fail_on},
      arguments.anonymize, ContextForDriver(),
      [&](const RunProgress& progress) { bar.Update(progress); });
  bar.Erase();
  return compared;
}

Result<Compared> LoadProfiles(const DiffArguments& arguments) {
  if (arguments.files[0] == "-" && arguments.files[1] == "-")
    return Error{"only one side can be standard input", "name the other's file"};
  std::array<std::vector<CountedRuns>, 2> sides;
  for (const int side : {0, 1}) {
    const auto for_side = [&](const std::string& both, const std::optional<std::string>& b) {
      return side == 1 ? b.value_or(both) : both;
    };
    ReportArguments source{arguments.files[side],
                           {.original = for_side(arguments.model, arguments.b_model),
                            .layer_info = for_side(arguments.layer_info, arguments.b_layer_info)},
                           arguments.view,
                           arguments.anonymize};
    SelectionOptions& selection = source.view.report.selection;
    selection.dims = arguments.setup.inputs.dims;
    if (side == 1 && arguments.b_process) selection.process = arguments.b_process;
    OPLINE_LET(profile, Load(source));
    Result<std::vector<CountedRuns>> sample =
        CountedRuns::Of(std::make_shared<Profile>(std::move(profile)), selection);
    if (!sample)
      return Error{fmt::format("cannot compare '{}': {}", source.file, sample.error().what),
                   sample.error().hint};
    sides[side] = std::move(*sample);
  }
  OPLINE_LET(compared, PairParts(std::move(sides[0]), std::move(sides[1])));
  if (arguments.diff.fail_on) OPLINE_TRY(CheckEqualWork(compared));
  return std::move(compared);
}

Status PrintDiff(opline::Diff diff, const View& view) {
  if (view.format == "html")
    return Print(HtmlOf(diff, view.top.value_or(0)), diff.warnings, view, STDOUT_FILENO);
  if (view.format != "csv") return PrintComparison(diff, view);
  if (const std::size_t top = view.top.value_or(0); top > 0 && top < diff.rows.size())
    diff.rows.resize(top);
  return Print(WriteCsv(diff), diff.warnings, view, STDOUT_FILENO);
}

// Returns the exit status.
Result<int> CompareAndPrint(const DiffArguments& arguments) {
  const bool are_models = FormatOfModel(arguments.files[0], KnownFormats()) != nullptr;
  if (are_models != (FormatOfModel(arguments.files[1], KnownFormats()) != nullptr)) {
    for (const std::string& file : arguments.files) OPLINE_TRY(OpenForReading(file));
    return Error{
        fmt::format("'{}' is a model, and '{}' is not", arguments.files[are_models ? 0 : 1],
                    arguments.files[are_models ? 1 : 0]),
        "give two models, or two profiles: 'opline run MODEL -o FILE' makes one"};
  }
  std::vector<std::string> misplaced =
      are_models ? arguments.flags_for_profiles : arguments.flags_for_models;
  for (const char* of_both : {"--phase", "--dim", "--model", "--b-model"})
    std::erase(misplaced, of_both);
  if (!misplaced.empty()) {
    return Error{fmt::format("{} is for {}", misplaced.front(),
                             are_models ? "profiles, and these are models"
                                        : "models, and these are profiles"),
                 "leave it out"};
  }
  OPLINE_TRY(CheckDestination(arguments.view, STDOUT_FILENO));
  OPLINE_LET(compared, are_models ? RunInTurn(arguments) : LoadProfiles(arguments));
  const opline::Diff diff = Compare(compared, arguments.diff);
  if (arguments.is_for_python) {
    for (const std::string& view : EveryViewOf(diff)) fmt::print("{}{}", view, '\0');
    return kSuccess;
  }
  OPLINE_TRY(PrintDiff(diff, arguments.view));
  if (diff.gate.value_or(Gate::kPassed) == Gate::kPassed) return kSuccess;
  Say("the gate " + GateText(diff));
  return diff.gate == Gate::kFailed ? kGateFailed : kGateUndecided;
}

}  // namespace

int CompareFiles(const DiffArguments& arguments) {
  const Result<int> status = CompareAndPrint(arguments);
  return status ? *status : Fail(status.error());
}

}  // namespace opline::cli
