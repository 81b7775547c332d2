#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cli/comparison_view.h"
#include "cli/progress_bar.h"
#include "cli/verbs.h"
#include "collector/signals.h"
#include "driver/trial.h"
#include "exporters/csv/csv.h"
#include "exporters/html/html.h"
#include "models/model_file.h"

namespace opline::cli {
namespace {

using Sides = std::array<Side, 2>;

// A dimension or input may be only one model's, as when the other has it fixed.
void DropWhatOnlyTheOtherHas(const Graph& own, const Graph& other, InputOptions& options) {
  const auto names = [](const Graph& graph, const std::string& assignment, bool is_dimension) {
    const std::vector<TensorId>& inputs = graph.subgraphs[kMainGraph].inputs;
    return std::any_of(inputs.begin(), inputs.end(), [&](TensorId id) {
      const Tensor& tensor = graph.tensors[id];
      const std::vector<std::string> known =
          is_dimension ? tensor.extent_names : std::vector{tensor.name};
      return std::any_of(known.begin(), known.end(), [&](const std::string& name) {
        return assignment.starts_with(name + "=");
      });
    });
  };
  for (std::vector<std::string>* list : {&options.dims, &options.shapes, &options.values}) {
    std::erase_if(*list, [&](const std::string& assignment) {
      return !names(own, assignment, list == &options.dims) &&
             names(other, assignment, list == &options.dims);
    });
  }
}

Result<Sides> RunInTurn(const DiffArguments& arguments) {
  std::array setups = {arguments.setup, arguments.setup};
  setups[1].threads = arguments.b_threads.value_or(setups[1].threads);
  setups[1].backend = arguments.b_backend.value_or(setups[1].backend);
  if (!arguments.b_runtime.empty()) setups[1].runtime = arguments.b_runtime;
  std::array<Graph, 2> graphs;
  for (const int side : {0, 1}) {
    setups[side].model = arguments.files[side];
    setups[side].phase = arguments.view.report.selection.phase;
    OPLINE_LET(file, ModelFile::Identify(arguments.files[side], KnownFormats()));
    if (file.format->takes_tokens()) continue;
    if (setups[side].phase) {
      return Error{fmt::format("--phase is for profiles and {} models",
                               FormatsThatTakeTokens(KnownFormats())),
                   "leave it out"};
    }
    OPLINE_LET(graph, file.ReadLayers());
    graphs[side] = std::move(graph);
  }
  DropWhatOnlyTheOtherHas(graphs[0], graphs[1], setups[0].inputs);
  DropWhatOnlyTheOtherHas(graphs[1], graphs[0], setups[1].inputs);
  OPLINE_LET(a, PreparedModel::From(setups[0], ContextForDriver()));
  setups[1].option_prefix = "--b-";
  if (arguments.b_runtime_library) {
    setups[1].runtime_library = *arguments.b_runtime_library;
  } else {
    setups[1].runtime_of_library = &a.runtime();
  }
  OPLINE_LET(b, PreparedModel::From(setups[1], ContextForDriver()));
  a.anonymizes = b.anonymizes = arguments.anonymize;
  const StopSignals signals;
  ProgressBar bar;
  auto contenders = RunTrial(std::array{&a, &b}, {arguments.rounds},
                             [&](const RunProgress& progress) { bar.Update(progress); });
  bar.Erase();
  if (!contenders) return contenders.error();
  // A gate must not pass for having been cut short.
  if (StopSignals::count() > 0 && arguments.diff.fail_on)
    return Error{"interrupted", "", Fault::kInterrupted};
  return Sides{std::move((*contenders)[0].samples), std::move((*contenders)[1].samples)};
}

Result<Sides> LoadProfiles(const DiffArguments& arguments) {
  if (arguments.files[0] == "-" && arguments.files[1] == "-")
    return Error{"only one side can be standard input", "name the other's file"};
  Sides sides;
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
    if (side == 1 && arguments.b_process) selection.process = arguments.b_process;
    OPLINE_LET(profile, Load(source));
    Result<CountedRuns> sample =
        CountedRuns::Of(std::make_shared<Profile>(std::move(profile)), selection);
    if (!sample)
      return Error{fmt::format("cannot compare '{}': {}", source.file, sample.error().what),
                   sample.error().hint};
    sides[side].push_back(std::move(*sample));
  }
  return sides;
}

Result<bool> CompareAndPrint(const DiffArguments& arguments) {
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
  std::erase(misplaced, "--phase");
  if (!misplaced.empty()) {
    return Error{fmt::format("{} is for {}", misplaced.front(),
                             are_models ? "profiles, and these are models"
                                        : "models, and these are profiles"),
                 "leave it out"};
  }
  OPLINE_TRY(CheckDestination(arguments.view, STDOUT_FILENO));
  OPLINE_LET(sides, are_models ? RunInTurn(arguments) : LoadProfiles(arguments));
  OPLINE_TRY(CheckComparable(sides[0].front(), sides[1].front()));
  opline::Diff diff = Compare(sides[0], sides[1], are_models, arguments.diff);
  if (arguments.view.format == "html") {
    OPLINE_TRY(Print(HtmlOf(diff, arguments.view.top.value_or(0)), diff.warnings, arguments.view,
                     STDOUT_FILENO));
    return diff.failed;
  }
  if (arguments.view.format != "csv") {
    OPLINE_TRY(PrintComparison(diff, arguments.view));
    return diff.failed;
  }
  if (const std::size_t top = arguments.view.top.value_or(0); top > 0 && top < diff.rows.size())
    diff.rows.resize(top);
  OPLINE_TRY(Print(WriteCsv(diff), diff.warnings, arguments.view, STDOUT_FILENO));
  return diff.failed;
}

}  // namespace

int CompareFiles(const DiffArguments& arguments) {
  const Result<bool> failed = CompareAndPrint(arguments);
  if (!failed) return Fail(failed.error());
  if (*failed)
    Say(fmt::format("the gate failed: B is slower than A by more than {:g}%",
                    100 * arguments.diff.fail_on.value_or(0)));
  return *failed ? kGateFailed : kSuccess;
}

}  // namespace opline::cli
