// The command line. It is all in this one file because CLI11 is slow to compile.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include <csignal>

#include "base/strings.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "collector/hook_environment.h"
#include "recorder/stock_instruments.h"

namespace opline::cli {
namespace {

template <typename T>
using Choices = std::vector<std::pair<std::string, T>>;

template <typename T>
void AddChoice(CLI::App& verb, const std::string& flag, T& target, const Choices<T>& choices,
               const std::string& help) {
  std::vector<std::string> names;
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto choose = [=, &target](const std::string& given) {
    const auto found = std::find(names.begin(), names.end(), given);
    if (found == names.end()) {
      throw CLI::ValidationError(
          fmt::format("{} cannot be '{}': choose one of {}", flag, given, Join(names, ", ")));
    }
    target = choices[static_cast<std::size_t>(found - names.begin())].second;
  };
  verb.add_option_function<std::string>(flag, choose, help + ": " + Join(names, ", "))
      ->type_name("NAME");
}

template <typename T>
void AddCount(CLI::App& verb, const std::string& flag, T& target, int least, int most,
              const std::string& help) {
  const auto parse = [=, &target](const std::string& given) {
    const std::optional<int> count = ParseNumber<int>(given);
    if (!count || *count < least || *count > most) {
      throw CLI::ValidationError(fmt::format("{} cannot be '{}': give a whole number from {} to {}",
                                             flag, given, least, most));
    }
    target = *count;
  };
  verb.add_option_function<std::string>(flag, parse, help)->type_name("N");
}

template <typename T>
CLI::Option* AddText(CLI::App& verb, const std::string& flag, T& target, const std::string& type,
                     const std::string& help) {
  const auto set = [&target](const std::string& given) { target = given; };
  return verb.add_option_function<std::string>(flag, set, help)->type_name(type);
}

void AddList(CLI::App& verb, const std::string& flag, std::vector<std::string>& target,
             const std::string& type, const std::string& help) {
  verb.add_option(flag, target, help)
      ->type_name(type)
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

constexpr int kMostCount = 100'000'000;

Choices<std::string> Formats(bool foreign) {
  Choices<std::string> formats;
  for (const Exporter& exporter : Exporters()) {
    if (exporter.is_foreign == foreign) formats.emplace_back(exporter.name, exporter.name);
  }
  return formats;
}

void AddViewOptions(CLI::App& verb, View& view) {
  AddChoice(verb, "--format", view.format, Formats(false), "How to write the report");
  AddChoice(verb, "--by", view.report.by,
            {{"layer", Grouping::kLayer},
             {"step", Grouping::kStep},
             {"kernel", Grouping::kKernel},
             {"type", Grouping::kType},
             {"module", Grouping::kModule},
             {"backend", Grouping::kBackend},
             {"thread", Grouping::kThread}},
            "What a row is");
  AddCount(verb, "--depth", view.report.depth, 1, 64, "Levels of the tree, with --by module");
  AddCount(verb, "--top", view.top, 0, kMostCount, "Rows to show; 0 for all (tables show 25)");
  AddChoice(verb, "--sort", view.report.sort,
            {{"total", SortKey::kTotal},
             {"median", SortKey::kMedian},
             {"max", SortKey::kMax},
             {"calls", SortKey::kCalls},
             {"name", SortKey::kName},
             {"index", SortKey::kIndex}},
            "The order of rows");
  AddText(verb, "--filter", view.report.filter, "REGEX",
          "Only rows whose name or type has a match");
}

// `target` counts in units of `unit_us`. A bare number is in the flag's usual unit.
void AddDuration(CLI::App& verb, const std::string& flag, std::uint32_t& target, double unit_us,
                 const std::string& usual, const std::string& help, bool may_be_zero = false) {
  const auto parse = [=, &target](const std::string& given) {
    const std::map<std::string, double> units = {{"us", 1}, {"ms", 1e3}, {"s", 1e6}};
    const std::size_t end = std::min(given.find_first_not_of("0123456789."), given.size());
    const auto unit = units.find(end == given.size() ? usual : given.substr(end));
    const double count =
        unit == units.end()
            ? -1
            : ParseNumber<double>(given.substr(0, end)).value_or(-1) * unit->second / unit_us;
    if (count < (may_be_zero ? 0 : 1) || count > UINT32_MAX) {
      throw CLI::ValidationError(
          fmt::format("{} cannot be '{}': give a time such as 500us, 10ms or 2s", flag, given));
    }
    target = static_cast<std::uint32_t>(count);
  };
  verb.add_option_function<std::string>(flag, parse, help)->type_name("TIME");
}

void AddInstrumentOption(CLI::App& verb, recorder::Settings& settings) {
  const auto choose = [&settings](const std::string& given) {
    if (const auto chosen = recorder::ChooseInstruments(given); !chosen) {
      throw CLI::ValidationError(chosen.error().what + ": " + chosen.error().hint);
    }
    settings.instruments = given;
  };
  verb.add_option_function<std::string>(
          "--instruments", choose,
          "What to read around each step, such as cpu_time,page_faults; 'opline doctor' lists them")
      ->type_name("NAMES");
}

void AddCounterOptions(CLI::App& verb, recorder::Settings& settings) {
  AddText(verb, "--counters", settings.counters, "NAMES",
          "The backends' counters to collect, or all");
  AddDuration(verb, "--counter-period", settings.counter_period_us, 1, "ms",
              "How often to poll them (default: 10ms)");
}

void AddRuntimeOption(CLI::App& verb, std::string& library) {
  AddText(verb, "--runtime-lib", library, "FILE",
          "libonnxruntime.so (default: ORT_DYLIB_PATH, then python3's wheel, then the system's)");
}

CLI::App* AddRun(CLI::App& app, RunArguments& arguments) {
  CLI::App& verb = *app.add_subcommand("run", "Profile a model file and print the report");
  RunOptions& run = arguments.run;
  AddText(verb, "MODEL", run.model, "", "An ONNX file")->required();
  AddText(verb, "-o,--output", arguments.output, "FILE", "Keep the recording");
  AddCount(verb, "--runs", run.runs, 1, kMostCount,
           "Runs to count (default: until the median is steady, or for a few seconds)");
  AddCount(verb, "--warmup", run.warmup, 0, kMostCount,
           "Runs to make first and not count (default: 3)");
  AddCount(verb, "--threads", run.threads, 1, 4096, "Threads (default: the runtime's choice)");
  AddList(verb, "--dim", run.inputs.dims, "NAME=N", "The size of a symbolic dimension");
  AddList(verb, "--shape", run.inputs.shapes, "INPUT=1x3x8", "The shape of an input");
  AddList(verb, "--input", run.inputs.values, "INPUT=FILE.npy",
          "Its values, or one number for all");
  AddText(verb, "--backend", run.backend, "NAME", "The execution provider (default: cpu)");
  AddRuntimeOption(verb, run.runtime_library);
  verb.add_flag("--no-hook", run.no_hook, "Time steps with the runtime's own, slower profiler");
  AddInstrumentOption(verb, run.settings);
  AddCounterOptions(verb, run.settings);
  AddViewOptions(verb, arguments.view);
  return &verb;
}

void AddWarmupOption(CLI::App& verb, View& view) {
  AddCount(verb, "--warmup", view.report.selection.warmup, 0, kMostCount,
           "Runs to leave out; 0 keeps every run");
}

std::array<CLI::Option*, 2> AddArmNnOptions(CLI::App& verb, ArmNnOptions& options) {
  return {verb.add_flag_callback(
              "--no-timeline", [&options] { options.timeline = false; },
              "Ask Arm NN for counters alone"),
          verb.add_flag("--any-user", options.any_user, "Let other users' programs connect too")};
}

CLI::App* AddListen(CLI::App& app, ListenArguments& arguments) {
  CLI::App& verb =
      *app.add_subcommand("listen", "Profile the Arm NN programs that are started meanwhile");
  ListenOptions& listen = arguments.listen;
  AddText(verb, "-o,--output", arguments.output, "FILE",
          "The recording (default: armnn-PID.opline)");
  AddCount(verb, "--clients", listen.clients, 1, kMostCount,
           "End once this many programs have left (default: at Ctrl-C)");
  AddDuration(verb, "--duration", listen.duration_ms, 1e3, "s", "End after this long");
  AddCounterOptions(verb, listen.settings);
  AddArmNnOptions(verb, listen.armnn);
  AddWarmupOption(verb, arguments.view);
  AddViewOptions(verb, arguments.view);
  return &verb;
}

CLI::App* AddRecord(CLI::App& app, RecordArguments& arguments) {
  CLI::App& verb = *app.add_subcommand("record", "Profile a program as it is, and its children");
  AddText(verb, "-o,--output", arguments.output, "FILE",
          "The recording (default: PROGRAM-PID.opline)");
  RecordOptions& record = arguments.record;
  AddWarmupOption(verb, arguments.view);
  AddText(verb, "--model", arguments.model_files.original, "FILE",
          "The ONNX file, if the recording will not hold it");
  AddText(verb, "--hooks", arguments.hooks, "NAMES",
          "all, none, or some of " + Join(*ChooseHooks("all"), ","));
  AddDuration(verb, "--delay", record.delay_ms, 1e3, "s",
              "Record only from this long after the start", true);
  AddDuration(verb, "--duration", record.duration_ms, 1e3, "s",
              "Record only for this long; the program runs on");
  AddInstrumentOption(verb, record.settings);
  AddCounterOptions(verb, record.settings);
  AddCount(verb, "--sample-every", record.settings.sample_every, 1, kMostCount,
           "Record one run in N");
  AddDuration(verb, "--keep-last", record.settings.keep_last_ms, 1e3, "s",
              "Keep only the end, such as 30s");
  CLI::Option* armnn = verb.add_flag("--armnn", record.serves_armnn,
                                     "Be the profiler that Arm NN programs connect to");
  armnn->excludes("--keep-last")->excludes("--sample-every");
  for (CLI::Option* option : AddArmNnOptions(verb, record.armnn)) option->needs(armnn);
  AddViewOptions(verb, arguments.view);
  verb.prefix_command()->footer(
      "End with the program: opline record [OPTIONS] -- PROGRAM [ARGUMENT...]");
  return &verb;
}

void AddSourceOptions(CLI::App& verb, ReportArguments& arguments) {
  SelectionOptions& selection = arguments.view.report.selection;
  AddText(verb, "FILE", arguments.file, "", "Recognised by its content")->required();
  AddWarmupOption(verb, arguments.view);
  AddText(verb, "--phase", selection.phase, "NAME", "Only runs of this phase");
  AddText(verb, "--select-model", selection.model, "NAME", "Only this model of several");
  AddText(verb, "--model", arguments.model_files.original, "FILE", "The model that was profiled");
  AddText(verb, "--optimized-model", arguments.model_files.optimized, "FILE",
          "The graph that the profiled session saved");
}

CLI::App* AddReport(CLI::App& app, ReportArguments& arguments) {
  CLI::App& verb =
      *app.add_subcommand("report", "Report on a recording, or on another tool's profile");
  AddSourceOptions(verb, arguments);
  AddViewOptions(verb, arguments.view);
  return &verb;
}

CLI::App* AddExport(CLI::App& app, ExportArguments& arguments) {
  CLI::App& verb = *app.add_subcommand("export", "Convert any profile for another tool");
  AddSourceOptions(verb, arguments.source);
  AddChoice(verb, "--to", arguments.format, Formats(true), "The format");
  verb.get_option("--to")->required();
  AddText(verb, "-o,--output", arguments.output, "FILE", "Where to (default: standard output)");
  return &verb;
}

int RecordProgramIn(std::vector<std::string> words, const std::vector<std::string>& after_dashes,
                    RecordArguments& arguments) {
  const std::string usage = "write it as: opline record [-o FILE] -- PROGRAM [ARGUMENT...]";
  if (!words.empty() && words.front().starts_with('-')) {
    return Fail({"'record' has no option " + words.front(), usage});
  }
  // Without our own "--", any that follows the program's name is the program's.
  words.insert(words.end(), after_dashes.begin() + (words.empty() && !after_dashes.empty() ? 1 : 0),
               after_dashes.end());
  if (words.empty()) return Fail({"'record' needs a program to run", usage});
  arguments.record.command = std::move(words);
  return Record(arguments);
}

int Main(const std::vector<std::string>& command_line) {
  CLI::App app("Says where a neural network's inference time goes, layer by layer.", "opline");
  app.set_version_flag("--version", "opline " OPLINE_VERSION);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.require_subcommand(0, 1);
  RunArguments run{.run = {.command_line = command_line}};
  RecordArguments record;
  ReportArguments report;
  ExportArguments exported;
  ListenArguments listen{.listen = {.command_line = command_line}};
  std::string runtime_library;
  const CLI::App* run_verb = AddRun(app, run);
  const CLI::App* record_verb = AddRecord(app, record);
  const CLI::App* listen_verb = AddListen(app, listen);
  const CLI::App* report_verb = AddReport(app, report);
  const CLI::App* export_verb = AddExport(app, exported);
  CLI::App* doctor_verb = app.add_subcommand("doctor", "Check what works here");
  AddRuntimeOption(*doctor_verb, runtime_library);

  // The program's words go to it untouched, so the parser never sees them.
  const bool records = command_line.size() > 1 && command_line[1] == "record";
  const auto dashes =
      records ? std::find(command_line.begin(), command_line.end(), "--") : command_line.end();
  try {
    app.parse(
        std::vector<std::string>(std::make_reverse_iterator(dashes), command_line.rend() - 1));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const auto verbs = app.get_subcommands();
    return Fail({error.what(), fmt::format("see 'opline {}--help'",
                                           verbs.empty() ? "" : verbs.front()->get_name() + " ")});
  }
  if (*run_verb) return Run(run);
  if (*report_verb) return ReportFile(report);
  if (*export_verb) return Export(exported);
  if (*listen_verb) return Listen(listen);
  if (*doctor_verb) return Doctor(runtime_library);
  if (*record_verb) {
    return RecordProgramIn(record_verb->remaining(), {dashes, command_line.end()}, record);
  }
  std::fputs(app.help().c_str(), stderr);
  return kBadInput;
}

}  // namespace
}  // namespace opline::cli

int main(int argc, char** argv) {
  // If our parent ignores it, children vanish before their status can be read.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    return opline::cli::Main({argv, argv + argc});
  } catch (const std::bad_alloc&) {
    std::fputs("opline: error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "opline: error: %s\n", error.what());
  }
  return opline::cli::kBadInput;
}
