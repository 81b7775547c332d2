// The module opline._core. It hands Python what the exporters write, so both say the same.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "analysis/model_hash.h"
#include "app/exporters.h"
#include "app/load.h"
#include "app/runtimes.h"
#include "base/strings.h"
#include "base/text.h"
#include "collector/output_file.h"
#include "exporters/opline/recording.h"
#include "exporters/words.h"

namespace opline {
namespace {

namespace nb = nanobind;
namespace fs = std::filesystem;
using Text = std::optional<std::string>;

[[noreturn]] void Raise(const Error& error) {
  const nb::object type = nb::module_::import_("opline._error").attr("Error");
  PyErr_SetObject(type.ptr(), type(ValidUtf8(error.what), ValidUtf8(error.hint)).ptr());
  throw nb::python_error();
}

// Other threads may run meanwhile.
template <typename Work>
auto Unlocked(const Work& work) {
  std::optional<decltype(work())> result;
  {
    const nb::gil_scoped_release released;
    result.emplace(work());
  }
  if (!*result) Raise(result->error());
  return std::move(**result);
}

Grouping GroupingNamed(const std::string& name) {
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(Grouping::kPattern); ++i) {
    const auto grouping = static_cast<Grouping>(i);
    if (names.emplace_back(AsciiLower(GroupingName(grouping))) == name) return grouping;
  }
  Raise({"by cannot be '" + name + "'", "choose one of " + Join(names, ", ")});
}

struct Loaded {
  std::shared_ptr<const Profile> profile;
};

Loaded Load(const fs::path& path, const fs::path& model, const fs::path& optimized,
            const fs::path& layer_info) {
  return {std::make_shared<Profile>(Unlocked([&]() -> Result<Profile> {
    OPLINE_LET(input, ByteStream::Open(path));
    return LoadProfile(input, path, {model, optimized, layer_info, std::nullopt});
  }))};
}

std::string ReportOf(const Loaded& self, const std::string& format, const Text& by, int depth,
                     const SelectionOptions& selection) {
  const ReportOptions options{.selection = selection,
                              .by = by ? std::optional(GroupingNamed(*by)) : std::nullopt,
                              .depth = depth};
  std::string text;
  Sink sink = Sink::ToString(text);
  Unlocked(
      [&] { return Render(*self.profile, FindExporter(format), options, std::nullopt, {}, sink); });
  return text;
}

void Save(const Loaded& self, const fs::path& path) {
  Unlocked([&]() -> Result<bool> {
    OPLINE_LET(file, OutputFile::Create(path.string(), OutputFile::Replaces::kRecordings));
    OPLINE_TRY(WriteRecording(*self.profile, file.fd()));
    OPLINE_TRY(file.Keep());
    OPLINE_TRY(file.Finish());
    return true;
  });
}

nb::bytes AsBytes(const std::vector<double>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(double));
}

// Each row's time in every run, as float64. A source without runs has one value: its mean or total.
nb::dict TimesOf(const Report& report) {
  const Selection& selection = report.selection;
  std::vector<double> wall;
  for (const RunId run : selection.runs)
    wall.push_back(static_cast<double>(report.profile.runs[run].latency().count()));
  nb::list rows;
  for (const Row& row : report.rows) {
    std::vector<double> times(wall.size());
    if (selection.has_runs) row.by_run.AddTo(times);
    if (!selection.has_runs)
      times = {static_cast<double>(row.total().count()) / selection.divisor()};
    rows.append(nb::make_tuple(ValidUtf8(row.id), ValidUtf8(row.name), ValidUtf8(row.type),
                               std::string(KindName(row.kind.value_or(StepKind::kUnmapped))),
                               ValidUtf8(row.backend), AsBytes(times)));
  }
  std::vector<std::string> inputs(std::max<std::size_t>(wall.size(), 1),
                                  ValidUtf8(InputsText(report.model, {})));
  for (std::size_t i = 0; i < selection.runs.size(); ++i) {
    const Run& run = report.profile.runs[selection.runs[i]];
    if (run.items > 0) inputs[i] = ValidUtf8(ItemsText(report.model, run.items, run.items));
    if (run.inputs && run.items == 0)
      inputs[i] = ValidUtf8(InputsText(report.model, {{report.profile.InputsOf(run)}}));
  }
  nb::dict properties;
  for (const Properties* some : {&report.profile.properties, &report.model.properties}) {
    for (const auto& [key, value] : *some) properties[nb::cast(ValidUtf8(key))] = ValidUtf8(value);
  }
  nb::dict times;
  times["model"] = ValidUtf8(report.model.name);
  times["model_hash"] = ModelHash(report.profile, selection.model.value_or(ModelId()));
  times["phase"] = ValidUtf8(report.profile.names[selection.phase.value_or(kNoName)]);
  times["runtime"] = ValidUtf8(report.model.runtime);
  times["runtime_version"] = ValidUtf8(report.model.runtime_version);
  times["complete"] = report.profile.complete;
  times["properties"] = properties;
  times["wall"] = AsBytes(wall);
  times["inputs"] = inputs;
  times["rows"] = rows;
  return times;
}

nb::list Times(const Loaded& self, const SelectionOptions& selection) {
  const ReportOptions options{.selection = selection,
                              .sort = SortKey::kTotal,
                              .for_people = true,
                              .run_detail = RunDetail::kEveryRun};
  nb::list all;
  for (const Report& report : Unlocked([&] { return BuildReports(*self.profile, options); })) {
    if (!report.rows.empty()) all.append(TimesOf(report));
  }
  return all;
}

DiffOptions OptionsOfDiff(std::optional<double> fail_on, const std::string& by) {
  if (IsOneOf(by, {"step", "kernel", "thread"}))
    Raise({"a diff cannot be by " + by, "choose layer, pattern, role, module, type or backend"});
  return {.fail_on = fail_on, .by = GroupingNamed(by)};
}

Result<std::vector<std::string>> ViewsOf(const Compared& compared, const DiffOptions& options) {
  if (options.fail_on) OPLINE_TRY(CheckEqualWork(compared));
  return EveryViewOf(Compare(compared, options));
}

std::vector<std::string> Diffs(const Loaded& a, const SelectionOptions& of_a, const Loaded& b,
                               const SelectionOptions& of_b, std::optional<double> fail_on,
                               const std::string& by) {
  const DiffOptions options = OptionsOfDiff(fail_on, by);
  return Unlocked([&]() -> Result<std::vector<std::string>> {
    OPLINE_LET(before, CountedRuns::Of(a.profile, of_a));
    OPLINE_LET(after, CountedRuns::Of(b.profile, of_b));
    OPLINE_LET(compared, PairParts(std::move(before), std::move(after)));
    return ViewsOf(compared, options);
  });
}

// Each round has a recording of either side, whose first run only refilled the caches.
std::vector<std::string> DiffsOfTurns(const std::vector<std::pair<Loaded, Loaded>>& rounds,
                                      std::optional<double> fail_on, const std::string& by) {
  const DiffOptions options = OptionsOfDiff(fail_on, by);
  return Unlocked([&]() -> Result<std::vector<std::string>> {
    Compared compared{.parts = std::vector<Part>(1), .interleaved = true};
    for (const auto& [a, b] : rounds) {
      for (const int side : {0, 1}) {
        OPLINE_LET(runs, CountedRuns::Of((side == 0 ? a : b).profile, {.warmup = 1}, {},
                                         TeamTime::kSteadiest));
        compared.parts.front()[side].push_back(std::move(runs.front()));
      }
    }
    return ViewsOf(compared, options);
  });
}

std::vector<std::string> SequenceInputs(const fs::path& path) {
  const Result<ModelFile> file = ModelFile::Identify(path, KnownFormats());
  if (!file) return {};
  std::vector<std::string> names;
  for (const auto& [name, container] : file->ContainerInputs()) {
    if (container.is_sequence) names.push_back(ValidUtf8(name));
  }
  return names;
}

}  // namespace
}  // namespace opline

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own.
NB_MODULE(_core, module) {
  using namespace opline;
  using namespace nb::literals;
  module.attr("version") = OPLINE_VERSION;
  nb::class_<SelectionOptions>(module, "Selection")
      .def(nb::init<Text, Text, std::optional<std::size_t>, std::optional<std::size_t>,
                    std::vector<std::string>>(),
           "model"_a.none(), "phase"_a.none(), "warmup"_a.none(), "process"_a.none(), "dims"_a);
  nb::class_<Loaded>(module, "Loaded")
      .def("report", ReportOf, "format"_a, "by"_a.none(), "depth"_a, "selection"_a)
      .def("times", Times)
      .def("save", Save);
  module.def("load", Load);
  module.def("diff", Diffs, "a"_a, "of_a"_a, "b"_a, "of_b"_a, "fail_on"_a.none(), "by"_a);
  module.def("diff_of_turns", DiffsOfTurns, "rounds"_a, "fail_on"_a.none(), "by"_a);
  module.def("sequence_inputs", SequenceInputs);
  module.def("is_model",
             [](const fs::path& path) { return FormatOfModel(path, KnownFormats()) != nullptr; });
}
