// The C functions behind opline/_core.py. They hand Python what the exporters write, so both say
// the same.
#include "analysis/model_hash.h"
#include "app/exporters.h"
#include "app/load.h"
#include "app/runtimes.h"
#include "base/strings.h"
#include "base/text.h"
#include "collector/output_file.h"
#include "exporters/json/json_writer.h"
#include "exporters/opline/recording.h"
#include "exporters/words.h"

namespace opline::python {

// A failure has two parts: its cause and its remedy.
struct Reply {
  bool has_failed = false;
  std::vector<std::string> parts;
};

using Loaded = std::shared_ptr<const Profile>;

// As _core.Selection. A text may be null, and a negative number is none.
struct Chosen {
  const char* model;
  const char* phase;
  std::int64_t warmup;
  std::int64_t process;
  const char* const* dims;  // Until a null.
};

namespace {

using Parts = std::vector<std::string>;

Reply* Answer(const std::function<Result<Parts>()>& work) {
  Result<Parts> parts = Error{"out of memory"};
  try {
    parts = work();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the error is ready.
  } catch (const std::exception& error) {
    parts = Error{error.what()};
  }
  if (parts) return new Reply{false, std::move(*parts)};
  return new Reply{true, {ValidUtf8(parts.error().what), ValidUtf8(parts.error().hint)}};
}

SelectionOptions OptionsOf(const Chosen& chosen) {
  SelectionOptions options;
  if (chosen.model != nullptr) options.model = chosen.model;
  if (chosen.phase != nullptr) options.phase = chosen.phase;
  if (chosen.warmup >= 0) options.warmup = chosen.warmup;
  if (chosen.process >= 0) options.process = chosen.process;
  for (const char* const* dim = chosen.dims; *dim != nullptr; ++dim)
    options.dims.emplace_back(*dim);
  return options;
}

Result<Grouping> GroupingNamed(const std::string& name) {
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(Grouping::kPattern); ++i) {
    const auto grouping = static_cast<Grouping>(i);
    if (names.emplace_back(AsciiLower(GroupingName(grouping))) == name) return grouping;
  }
  return Error{"by cannot be '" + name + "'", "choose one of " + Join(names, ", ")};
}

void AppendNumbers(const std::vector<double>& values, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
}

std::string DescribeTimes(const Report& report) {
  const Profile& profile = report.profile;
  const Selection& selection = report.selection;
  std::vector<std::string> inputs(std::max<std::size_t>(selection.runs.size(), 1),
                                  InputsText(report.model, {}));
  for (std::size_t i = 0; i < selection.runs.size(); ++i) {
    const Run& run = profile.runs[selection.runs[i]];
    if (run.items > 0) inputs[i] = ItemsText(report.model, run.items, run.items);
    if (run.inputs && run.items == 0)
      inputs[i] = InputsText(report.model, {{profile.InputsOf(run)}});
  }
  Properties properties = report.model.properties;
  properties.insert(profile.properties.begin(), profile.properties.end());
  return JsonText([&](JsonWriter& json) {
    json.Object([&] {
      json.Field("model", report.model.name);
      json.Field("model_hash", ModelHash(profile, selection.model.value_or(ModelId())));
      json.Field("phase", profile.names[selection.phase.value_or(kNoName)]);
      json.Field("runtime", report.model.runtime);
      json.Field("runtime_version", report.model.runtime_version);
      json.Field("complete", profile.complete);
      json.Key("properties").Members(properties, [&](const std::string& value) {
        json.Value(value);
      });
      json.Field("inputs", inputs);
      json.Key("rows").Array(report.rows, [&](const Row& row) {
        json.Value(std::vector<std::string_view>{row.id, row.name, row.type,
                                                 KindName(row.kind.value_or(StepKind::kUnmapped)),
                                                 row.backend});
      });
    });
  });
}

// JSON; then as float64 each run's latency; then each row's time in every run. A source without
// runs has one value for each row: its mean or total.
void AddTimes(const Report& report, Parts& parts) {
  const Selection& selection = report.selection;
  std::vector<double> wall;
  for (const RunId run : selection.runs)
    wall.push_back(static_cast<double>(report.profile.runs[run].latency().count()));
  parts.push_back(DescribeTimes(report));
  AppendNumbers(wall, parts.emplace_back());
  parts.emplace_back();
  for (const Row& row : report.rows) {
    std::vector<double> times(wall.size());
    if (selection.has_runs) row.by_run.AddTo(times);
    if (!selection.has_runs)
      times = {static_cast<double>(row.total().count()) / selection.divisor()};
    AppendNumbers(times, parts.back());
  }
}

Result<Parts> ViewsOfDiff(const std::function<Result<Compared>()>& compare, const double* fail_on,
                          const std::string& by) {
  if (IsOneOf(by, {"step", "kernel", "thread"}))
    return Error{"a diff cannot be by " + by,
                 "choose layer, pattern, role, module, type or backend"};
  OPLINE_LET(grouping, GroupingNamed(by));
  OPLINE_LET(compared, compare());
  if (fail_on != nullptr) OPLINE_TRY(CheckEqualWork(compared));
  return EveryViewOf(Compare(
      compared,
      {.fail_on = fail_on != nullptr ? std::optional(*fail_on) : std::nullopt, .by = grouping}));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* opline_python_version() { return OPLINE_VERSION; }

bool opline_python_has_failed(const Reply* reply) { return reply->has_failed; }
// Null after the last.
const char* opline_python_part(const Reply* reply, std::size_t position, std::size_t* size) {
  if (position >= reply->parts.size()) return nullptr;
  *size = reply->parts[position].size();
  return reply->parts[position].data();
}
void opline_python_free_reply(Reply* reply) { delete reply; }
void opline_python_free_profile(Loaded* loaded) { delete loaded; }

Reply* opline_python_load(const char* path, const char* model, const char* optimized,
                          const char* layer_info, Loaded** loaded) {
  return Answer([&]() -> Result<Parts> {
    OPLINE_LET(input, ByteStream::Open(path));
    OPLINE_LET(profile, LoadProfile(input, path, {model, optimized, layer_info, std::nullopt}));
    *loaded = new Loaded(std::make_shared<Profile>(std::move(profile)));
    return Parts();
  });
}

Reply* opline_python_report(const Loaded* loaded, const Chosen* chosen, const char* format,
                            const char* by, int depth) {
  return Answer([&]() -> Result<Parts> {
    ReportOptions options{.selection = OptionsOf(*chosen), .depth = depth};
    if (by != nullptr) {
      OPLINE_LET(grouping, GroupingNamed(by));
      options.by = grouping;
    }
    Parts text(1);
    Sink sink = Sink::ToString(text.front());
    OPLINE_TRY(Render(**loaded, FindExporter(format), options, std::nullopt, {}, sink));
    return text;
  });
}

// Three parts for each model and phase.
Reply* opline_python_times(const Loaded* loaded) {
  return Answer([&]() -> Result<Parts> {
    OPLINE_LET(reports, BuildReports(**loaded, {.sort = SortKey::kTotal,
                                                .for_people = true,
                                                .run_detail = RunDetail::kEveryRun}));
    Parts parts;
    for (const Report& report : reports) {
      if (!report.rows.empty()) AddTimes(report, parts);
    }
    return parts;
  });
}

Reply* opline_python_save(const Loaded* loaded, const char* path) {
  return Answer([&]() -> Result<Parts> {
    OPLINE_LET(file, OutputFile::Create(path, OutputFile::Replaces::kRecordings));
    OPLINE_TRY(WriteRecording(**loaded, file.fd()));
    OPLINE_TRY(file.Keep());
    OPLINE_TRY(file.Finish());
    return Parts();
  });
}

Reply* opline_python_diff(const Loaded* a, const Chosen* of_a, const Loaded* b, const Chosen* of_b,
                          const double* fail_on, const char* by) {
  const auto compare = [&]() -> Result<Compared> {
    OPLINE_LET(before, CountedRuns::Of(*a, OptionsOf(*of_a)));
    OPLINE_LET(after, CountedRuns::Of(*b, OptionsOf(*of_b)));
    return PairParts(std::move(before), std::move(after));
  };
  return Answer([&] { return ViewsOfDiff(compare, fail_on, by); });
}

// The recordings are of A and B in turn, until a null. The first run of each only refilled the
// caches.
Reply* opline_python_diff_of_turns(const Loaded* const* turns, const double* fail_on,
                                   const char* by) {
  const auto compare = [&]() -> Result<Compared> {
    Compared compared{.parts = std::vector<Part>(1), .interleaved = true};
    for (std::size_t turn = 0; turns[turn] != nullptr; ++turn) {
      OPLINE_LET(runs, CountedRuns::Of(*turns[turn], {.warmup = 1}, {}, TeamTime::kSteadiest));
      compared.parts.front()[turn % 2].push_back(std::move(runs.front()));
    }
    return compared;
  };
  return Answer([&] { return ViewsOfDiff(compare, fail_on, by); });
}

Reply* opline_python_sequence_inputs(const char* path) {
  return Answer([&]() -> Result<Parts> {
    const Result<ModelFile> file = ModelFile::Identify(path, KnownFormats());
    Parts names;
    if (!file) return names;
    for (const auto& [name, container] : file->ContainerInputs()) {
      if (container.is_sequence) names.push_back(ValidUtf8(name));
    }
    return names;
  });
}

// The name of its format, if it is a model.
Reply* opline_python_model_format(const char* path) {
  return Answer([&]() -> Result<Parts> {
    const ModelFormat* format = FormatOfModel(path, KnownFormats());
    return format != nullptr ? Parts{std::string(format->name)} : Parts();
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace opline::python
