// The command line. It is all in this one unit because CLI11 is slow to compile.
#include <fmt/core.h>

#include <cerrno>
#include <iostream>

#include "app/exporters.h"
#include "app/hook_environment.h"
#include "base/strings.h"
#include "cli/console.h"
#include "cli/live_options.h"
#include "cli/shared_options.h"
#include "cli/verbs.h"
#include "collector/inherited.h"
#include "driver/choose_runtime.h"

namespace opline::cli {
namespace {

constexpr int kMostTokens = 1 << 20;

void AddLibraryOption(CLI::App& verb, std::string& library) {
  AddText(verb, "--runtime-lib", library, "FILE",
          "The runtime's library, or its directory (default: the one that 'opline doctor' finds)");
}

void AddRuntimeOption(CLI::App& verb, const std::string& flag, std::string& runtime,
                      const std::string& help) {
  Choices<std::string> names;
  for (const std::string& name : NamesOfDrivenRuntimes(Runtimes())) names.emplace_back(name, name);
  AddChoice(verb, flag, runtime, names, help);
}

void AddSetupOptions(CLI::App& verb, ModelSetup& setup) {
  AddRuntimeOption(verb, "--runtime", setup.runtime,
                   "What runs the model, if not the usual one for its format");
  AddCount(verb, "--threads", setup.threads, 1, kMostThreads,
           "Threads (default: the runtime's choice)");
  AddList(verb, "--dim", setup.inputs.dims, "NAME=N", "The size of a symbolic dimension");
  AddList(verb, "--shape", setup.inputs.shapes, "INPUT=1x3x8", "The shape of an input");
  AddList(verb, "--input", setup.inputs.values, "INPUT=FILE.npy",
          "Its values; or a list such as 0.5,1,2, or one number or text for all");
  AddText(verb, "--signature", setup.signature, "NAME",
          "Which signature of a TFLite model, or method of a .pte, to run (default: the first)");
  AddList(verb, "--custom-ops", setup.operator_libraries, "FILE",
          "A library of custom operators, for ONNX Runtime, ExecuTorch or PyTorch");
  AddText(verb, "--backend", setup.backend, "NAME",
          "The provider or delegate (default: cpu, or xnnpack for TFLite)");
  AddCount(verb, "--prompt-tokens", setup.prompt_tokens, 0, kMostTokens,
           "For a language model (default: 128)");
  AddCount(verb, "--decode-tokens", setup.decode_tokens, 0, kMostTokens,
           "To generate after the prompt (default: 32)");
  AddLibraryOption(verb, setup.runtime_library);
  verb.add_flag("--no-hook", setup.no_hook, "Time steps with the runtime's own, slower profiler");
}

CLI::App* AddRun(CLI::App& app, RunArguments& arguments) {
  CLI::App& verb = *app.add_subcommand("run", "Profile a model file and print the report");
  RunOptions& run = arguments.run;
  AddText(verb, "MODEL", run.setup.model, "",
          "An ONNX, .ort, .pt2, .pte, TFLite, Circle, GGUF or OpenVINO IR file, or a genai or "
          "nnpackage folder")
      ->required();
  AddText(verb, "--model", run.setup.source_model, "FILE",
          "The ETRecord of a .pte, which has its modules");
  AddText(verb, "-o,--output", arguments.output, "FILE", "Keep the recording");
  AddCount(verb, "--runs", run.runs, 1, kMostCount,
           "Runs to count (default: until the median is steady, or for a few seconds)");
  AddCount(verb, "--warmup", run.warmup, 0, kMostCount,
           "Runs to make first and not count (default: 3)");
  AddTagOption(verb, run.tags);
  AddKeepCommandOption(verb, run.command);
  AddSetupOptions(verb, run.setup);
  AddSampleOption(
      verb, run.sample_hertz, RunOptions::kUsualSampleHertz,
      "Sample the code in runs that are not counted; --sample=HZ sets the rate, and 0 none");
  AddInstrumentOption(verb, run.settings);
  AddCounterOptions(verb, run.settings);
  AddViewOptions(verb, arguments.view);
  return &verb;
}

std::array<CLI::Option*, 2> AddServerOptions(CLI::App& verb, ServerOptions& options) {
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
  AddTagOption(verb, listen.tags);
  AddKeepCommandOption(verb, listen.command);
  AddCounterOptions(verb, listen.settings);
  AddServerOptions(verb, listen.server);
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
  AddTagOption(verb, record.tags);
  AddKeepCommandOption(verb, record.command);
  AddText(verb, "--model", arguments.model_files.original, "FILE",
          "The model's file, if the recording will not hold it");
  AddText(verb, "--hooks", arguments.hooks, "NAMES",
          "all, none, or some of " + ListHooks(KnownHooks(), &HookInfo::name, ","));
  AddDuration(verb, "--delay", record.delay_ms, 1e3, "s",
              "Record only from this long after the start", true);
  AddDuration(verb, "--duration", record.duration_ms, 1e3, "s",
              "Record only for this long; the program runs on");
  AddSampleOption(verb, record.sample_hertz, 397,
                  "Sample the code under each layer; --sample=HZ sets the rate (default: 397)");
  AddInstrumentOption(verb, record.settings);
  AddCounterOptions(verb, record.settings);
  AddCount(verb, "--sample-every", record.settings.sample_every, 1, kMostCount,
           "Record one run in N");
  AddDuration(verb, "--keep-last", record.settings.keep_last_ms, 1e3, "s",
              "Keep only the end, such as 30s");
  AddMonitorOptions(verb, arguments);
  CLI::Option* armnn = verb.add_flag("--armnn", arguments.serves_protocol,
                                     "Be the profiler that Arm NN programs connect to");
  armnn->excludes("--keep-last")->excludes("--sample-every")->excludes("--metrics");
  for (CLI::Option* option : AddServerOptions(verb, record.server)) option->needs(armnn);
  AddViewOptions(verb, arguments.view);
  verb.prefix_command()->footer(
      "End with the program: opline record [OPTIONS] -- PROGRAM [ARGUMENT...]");
  return &verb;
}

void AddSourceOptions(CLI::App& verb, ReportArguments& arguments) {
  AddText(verb, "FILE", arguments.file, "", "Recognised by its content; - is standard input")
      ->required();
  AddWarmupOption(verb, arguments.view);
  AddSelectionOptions(verb, arguments.view.report.selection);
  AddList(verb, "--dim", arguments.view.report.selection.dims, "NAME=N",
          "Only runs with this size of a dimension, or in a range: seq=64..128");
  AddText(verb, "--model", arguments.model_files.original, "FILE", "The model that was profiled");
  AddText(verb, "--optimized-model", arguments.model_files.optimized, "FILE",
          "The graph that the profiled session saved");
  AddText(verb, "--layer-info", arguments.model_files.layer_info, "FILE",
          "What trtexec --exportLayerInfo wrote");
  AddAnonymizeOption(verb, arguments.anonymize);
  verb.add_flag("--keep-command", arguments.keeps_command,
                "Show the whole command line of a recording by opline 0.1")
      ->excludes("--anonymize");
}

CLI::App* AddReport(CLI::App& app, ReportArguments& arguments) {
  CLI::App& verb =
      *app.add_subcommand("report", "Report on a recording, or on another tool's profile");
  AddSourceOptions(verb, arguments);
  AddViewOptions(verb, arguments.view);
  return &verb;
}

CLI::App* AddExplain(CLI::App& app, ExplainArguments& arguments) {
  CLI::App& verb =
      *app.add_subcommand("explain", "Say why a layer takes its time, and what to try");
  AddSourceOptions(verb, arguments.source);
  AddText(verb, "LAYER", arguments.layer, "",
          "A name, number or module (default: the three with most to gain)");
  AddChoice(verb, "--format", arguments.source.view.format,
            Choices<std::string>{{"table", "table"}, {"markdown", "markdown"}}, "How to write it");
  return &verb;
}

CLI::App* AddExport(CLI::App& app, ExportArguments& arguments) {
  CLI::App& verb = *app.add_subcommand("export", "Convert any profile for another tool");
  AddSourceOptions(verb, arguments.source);
  Choices<std::string> formats = Formats(true);
  formats.emplace(formats.begin(), kRecordingFormat, kRecordingFormat);
  AddChoice(verb, "--to", arguments.format, formats, "The format");
  verb.get_option("--to")->required();
  AddText(verb, "-o,--output", arguments.output, "FILE", "Where to (default: standard output)");
  return &verb;
}

const Choices<std::string> kPageFormats = {
    {"table", "table"}, {"json", "json"}, {"markdown", "markdown"}};

void AddPoolingOption(CLI::App& verb, Grouping& by) {
  AddGroupingOption(verb, by, [](Grouping one) {
    return one != Grouping::kStep && one != Grouping::kKernel && one != Grouping::kThread;
  });
}

void AddRoundsAndTop(CLI::App& verb, std::optional<std::size_t>& rounds, std::uint32_t& longest_ms,
                     View& view) {
  AddCount(verb, "--top", view.top, 0, kMostCount, "Rows to show; 0 for all (tables show 25)");
  AddCount(verb, "--rounds", rounds, 2, 10'000,
           "Fresh processes for each side (default: 8, or more until it can decide)");
  AddDuration(verb, "--max-time", longest_ms, 1000, "s",
              "After 8 rounds of a comparison, begin no more past this time (default: 60s)");
}

CLI::App* AddDiff(CLI::App& app, DiffArguments& arguments) {
  CLI::App& verb = *app.add_subcommand("diff", "Compare two models, run in turn, or two profiles");
  // Files the options from a position on under a heading, and notes those that are given.
  const auto group = [&verb](const std::string& heading, std::vector<std::string>& given,
                             std::size_t from) {
    const std::vector<CLI::Option*> all = verb.get_options();
    for (CLI::Option* option : std::span(all).subspan(from))
      option->group(heading)->each(
          [option, &given](const std::string&) { given.push_back(option->get_name()); });
    return all.size();
  };
  AddText(verb, "A", arguments.files[0], "", "The baseline")->required();
  AddText(verb, "B", arguments.files[1], "", "What is compared with it")->required();
  AddPercentage(verb, "--fail-on", arguments.diff.fail_on,
                "Exit with 1 if B is surely slower by more, and with 4 if that cannot be told");
  AddChoice(verb, "--format", arguments.view.format, Formats(false), "How to write it");
  AddPoolingOption(verb, arguments.diff.by);
  AddAnonymizeOption(verb, arguments.anonymize);
  AddRoundsAndTop(verb, arguments.rounds, arguments.longest_ms, arguments.view);
  std::size_t from = verb.get_options().size() - 2;
  AddSetupOptions(verb, arguments.setup);
  AddRuntimeOption(verb, "--b-runtime", arguments.b_runtime, "B's, if not the same");
  AddCount(verb, "--b-threads", arguments.b_threads, 1, kMostThreads, "B's, if not the same");
  AddText(verb, "--b-signature", arguments.b_signature, "NAME", "B's, if not the same");
  AddText(verb, "--b-backend", arguments.b_backend, "NAME", "B's, if not the same");
  AddText(verb, "--b-runtime-lib", arguments.b_runtime_library, "FILE", "B's, if not the same");
  from = group("For models", arguments.flags_for_models, from);
  AddWarmupOption(verb, arguments.view);
  AddSelectionOptions(verb, arguments.view.report.selection);
  AddText(verb, "--model", arguments.model, "FILE", "The model, if the profiles do not hold it");
  AddText(verb, "--b-model", arguments.b_model, "FILE", "B's, if not the same");
  AddText(verb, "--layer-info", arguments.layer_info, "FILE",
          "What trtexec --exportLayerInfo wrote");
  AddText(verb, "--b-layer-info", arguments.b_layer_info, "FILE", "B's, if not the same");
  AddCount(verb, "--b-process", arguments.b_process, 1, INT32_MAX, "B's, if not the same");
  verb.add_flag("--steady-machine", arguments.diff.steady_machine,
                "Take the machine to have been equally fast for both");
  group("For profiles", arguments.flags_for_profiles, from);
  verb.add_flag("--for-python", arguments.is_for_python)->group("");
  return &verb;
}

CLI::App* AddTune(CLI::App& app, TuneArguments& arguments) {
  CLI::App& verb = *app.add_subcommand("tune", "Try remedies on a model, and keep those that gain");
  AddText(verb, "MODEL", arguments.tune.setup.model, "",
          "A model that 'run' takes; it is never changed")
      ->required();
  AddText(verb, "-o,--output", arguments.tune.output, "FILE", "Write the improved model");
  verb.add_flag("--int8", arguments.tune.accepts_int8,
                "Keep int8 matmuls if they gain, though they change the outputs");
  AddText(verb, "--sweep", arguments.sweep, "NAME=N,N...",
          "Instead, show how each layer scales with threads, prompt-tokens or a dimension")
      ->excludes("--output");
  AddPoolingOption(verb, arguments.by);
  AddText(
      verb, "--phase", arguments.tune.setup.phase, "NAME",
      "Which phase of a language model to sweep (default: decode, but prefill for prompt-tokens)");
  for (const char* flag : {"--by", "--phase"}) verb.get_option(flag)->needs("--sweep");
  AddSetupOptions(verb, arguments.tune.setup);
  AddRoundsAndTop(verb, arguments.tune.rounds, arguments.tune.longest_ms, arguments.view);
  AddChoice(verb, "--format", arguments.view.format, kPageFormats, "How to write it");
  return &verb;
}

CLI::App* AddCalibrate(CLI::App& app, CalibrateArguments& arguments) {
  CLI::App& verb = *app.add_subcommand("calibrate", "Measure this machine's peak rates anew");
  AddCount(verb, "--threads", arguments.threads, 1, kMostThreads,
           "Threads (default: one for each processor)");
  AddChoice(verb, "--format", arguments.view.format, kPageFormats, "How to write them");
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
  arguments.record.command.words = std::move(words);
  return Record(arguments);
}

int Main(const std::vector<std::string>& command_line) {
  CLI::App app("Says where a neural network's inference time goes, layer by layer.", "opline");
  app.set_version_flag("--version", "opline " OPLINE_VERSION);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.require_subcommand(0, 1);
  RunArguments run{.run = {.command = {command_line}}};
  RecordArguments record;
  TopArguments top;
  SnapshotArguments snapshot;
  ReportArguments report;
  ExplainArguments explain;
  ExportArguments exported;
  ListenArguments listen{.listen = {.command = {command_line}}};
  DiffArguments diff;
  TuneArguments tune;
  CalibrateArguments calibrate;
  std::string runtime_library;
  const CLI::App* run_verb = AddRun(app, run);
  const CLI::App* record_verb = AddRecord(app, record);
  const CLI::App* top_verb = AddTop(app, top);
  const CLI::App* snapshot_verb = AddSnapshot(app, snapshot);
  const CLI::App* listen_verb = AddListen(app, listen);
  const CLI::App* report_verb = AddReport(app, report);
  const CLI::App* explain_verb = AddExplain(app, explain);
  const CLI::App* diff_verb = AddDiff(app, diff);
  const CLI::App* tune_verb = AddTune(app, tune);
  const CLI::App* calibrate_verb = AddCalibrate(app, calibrate);
  const CLI::App* export_verb = AddExport(app, exported);
  CLI::App* doctor_verb = app.add_subcommand("doctor", "Check what works here");
  AddLibraryOption(*doctor_verb, runtime_library);
  const CLI::App* manual_verb = app.add_subcommand("manual", "Print the manual page, for man -l -");
  const CLI::App* completion_verb =
      app.add_subcommand("completion", "Print the script that completes words in bash");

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
  if (*top_verb) return Top(top);
  if (*snapshot_verb) return Snapshot(snapshot);
  if (*report_verb) return ReportFile(report);
  if (*explain_verb) return Explain(explain);
  if (*diff_verb) return CompareFiles(diff);
  if (*tune_verb) return Tune(tune);
  if (*calibrate_verb) return Calibrate(calibrate);
  if (*export_verb) return Export(exported);
  if (*listen_verb) return Listen(listen);
  if (*doctor_verb) return Doctor(runtime_library);
  if (*manual_verb || *completion_verb) {
    fmt::print("{}", *manual_verb ? ManualPage(app.get_description(), HelpOf(app))
                                  : BashCompletion(HelpOf(app)));
    return kSuccess;
  }
  if (*record_verb) {
    return RecordProgramIn(record_verb->remaining(), {dashes, command_line.end()}, record);
  }
  std::fputs(app.help().c_str(), stderr);
  return kBadInput;
}

// What went through stdio may fail only now.
int Flushed(int status) {
  if (std::cout.flush() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  return Fail({"cannot write to standard output: " + ErrnoText(errno), "check where it is sent"});
}

}  // namespace
}  // namespace opline::cli

int main(int argc, char** argv) {
  opline::PrepareOwnProcess();
  try {
    return opline::cli::Flushed(opline::cli::Main({argv, argv + argc}));
  } catch (const std::bad_alloc&) {
    std::fputs("opline: error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "opline: error: %s\n", error.what());
  }
  return opline::cli::kBadInput;
}
