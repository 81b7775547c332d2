#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>

#include "app/exporters.h"
#include "app/hook_environment.h"
#include "base/strings.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "collector/record_program.h"
#include "format/reader.h"
#include "live/monitor.h"

namespace opline::cli {
namespace {

void ExplainNothing(const RecordArguments& arguments, const Hooks& hooks,
                    const RecordedProgram& program, const OutputFile& file) {
  if (!program.outlasted_delay)
    return Warn("nothing was recorded, as the program ended before --delay had passed");
  ByteStream recording = file.ReadBack();
  if (const Result<Profile> profile = LoadProfile(recording, "")) {
    for (const std::string& warning : profile->warnings) Warn(warning);
    // The cause is known then, and the guesses below would mislead.
    if (!profile->complete && program.exit.code == 0) return Warn("nothing was recorded");
  }
  if (arguments.serves_protocol) {
    return Warn(fmt::format("nothing was recorded, as no {} program connected; it must set {}",
                            ServedRuntime().title, ServedRuntime().server->client_option));
  }
  const RecordOptions& options = arguments.record;
  const std::string sought =
      ListHooks(hooks, &HookInfo::title, ", ") + (hooks.empty() ? "" : ", ") + "libopline";
  const bool has_period = options.delay_ms > 0 || options.duration_ms > 0;
  Warn(fmt::format("nothing was recorded{}. opline looked for work in shared libraries of: {}",
                   has_period ? " in that period" : "", sought));
  if (program.exit.code != 0) return;
  Say("a runtime that is linked statically (as in many Python wheels) cannot be hooked: use a "
      "shared build, mark its steps with the SDK, or profile the model's file with 'opline run'");
  Say("a process that is started without opline's environment, as by sudo or 'env -i', is not "
      "seen either: put 'opline record' after those");
}

Status ReportOn(const RecordArguments& arguments, const OutputFile& file) try {
  ByteStream recording = file.ReadBack();
  OPLINE_LET(profile, LoadProfile(recording, file.name(), arguments.model_files,
                                  {arguments.view.report.selection.warmup}));
  return PrintReport(profile, arguments.view, STDERR_FILENO);
} catch (const std::bad_alloc&) {
  return Error{"there is not enough memory for the report",
               "open the recording where there is more"};
}

// The program has run and the recording is safe, so a report that fails leaves its status alone.
void ReportApart(const RecordArguments& arguments, const OutputFile& file) {
  const Result<Exit> exit = RunApart([&] {
    if (const Status reported = ReportOn(arguments, file); !reported) Fail(reported.error());
  });
  if (!exit || exit->code != 0)
    Fail({"the report " + (exit ? exit->Text() : exit.error().what), "the recording is whole"});
}

std::vector<std::string> FilesOfProgram(const RecordArguments& arguments) {
  std::vector<std::string> files = FilesOfModel(arguments.model_files.original);
  files.emplace_back("/dev/stdin");
  for (const std::string& word : arguments.record.command.words) {
    files.push_back(word);
    files.push_back(word.substr(word.find('=') + 1));
  }
  return files;
}

Result<std::optional<Companion>> StartMonitor(const RecordArguments& arguments,
                                              const OutputFile& file) {
  const recorder::Settings& settings = arguments.record.settings;
  live::MonitorOptions options{.metrics = arguments.metrics,
                               .snapshots = arguments.snapshots,
                               .recording = file.path(),
                               .sample_every = settings.sample_every,
                               .link = LinkerOfLiveRuns(arguments.model_files),
                               .say = Say,
                               .warn = Warn};
  const bool takes_snapshots = arguments.snapshots.over_us > 0;
  if (takes_snapshots && file.path().empty())
    return Error{"snapshots are saved beside the recording, and -o names no file",
                 "give -o a file"};
  if (options.metrics && !settings.window())
    Say("the recording grows for as long as the program runs; --keep-last 30s bounds it");
  if (!options.metrics && !takes_snapshots) return std::optional<Companion>();
  OPLINE_LET(monitor, live::StartMonitor(options));
  return std::optional(std::move(monitor));
}

Result<RecordedProgram> RecordWithHooks(const RecordArguments& arguments, const Hooks& hooks,
                                        OutputFile& file, int* exec_errno) {
  OPLINE_LET(monitor, StartMonitor(arguments, file));
  OPLINE_LET(hooked, HookEnvironment::Create(hooks));
  for (const std::string& warning : hooked.warnings) Warn(warning);
  RecordOptions options = arguments.record;
  options.environment = hooked.variables;
  options.warn = Warn;
  // There is no file yet that would show its name.
  if (options.settings.window() && !arguments.output)
    Say("to save the last seconds meanwhile: opline snapshot " + ShellWord(file.name()));
  // With the server there, a program that uses the SDK may be told to go that way.
  if (arguments.serves_protocol) {
    options.protocol = ServedRuntime().server;
  } else {
    options.environment.merge(EnvironmentWithoutServer());
  }
  return RecordProgram(options, file, std::move(monitor), exec_errno);
}

Result<RecordedProgram> RecordAndReport(const RecordArguments& arguments, int* exec_errno) {
  OPLINE_TRY(CheckOptions(arguments.view.report));
  if (!arguments.model_files.original.empty()) {
    OPLINE_LET(model, ModelFile::Identify(arguments.model_files.original, KnownFormats()));
    OPLINE_TRY(model.ReadLayers());
  }
  OPLINE_LET(hooks, ChooseHooks(arguments.hooks));
  // The protocol's timeline has the same runs as that runtime's hook.
  if (arguments.serves_protocol && arguments.record.server.timeline && arguments.hooks == "all")
    std::erase(hooks, ServedRuntime().hook);
  OPLINE_LET(file, CreateRecording(
                       arguments.output,
                       std::filesystem::path(arguments.record.command.words.front()).filename(),
                       FilesOfProgram(arguments)));
  const std::string wanted = file.name();
  OPLINE_LET(program, RecordWithHooks(arguments, hooks, file, exec_errno));
  // Nobody may be reading any more.
  std::signal(SIGPIPE, SIG_IGN);
  if (program.written && !program.has_events && arguments.output && !file.would_replace())
    OPLINE_TRY(file.Keep());
  OPLINE_TRY(file.Finish());
  OPLINE_TRY(program.written);
  if (!program.has_events) {
    ExplainNothing(arguments, hooks, program, file);
    if (file.would_replace()) Say(fmt::format("'{}' was left as it was", wanted));
    return program;
  }
  ReportApart(arguments, file);
  const bool has_moved = arguments.output && file.name() != wanted;
  if (has_moved)
    Say(fmt::format("'{}' was left as it was, as {}", wanted,
                    format::MayBeReplaced(wanted) ? "no run succeeded" : "it is not a recording"));
  if (file.kept() && (has_moved || FindExporter(arguments.view.format).for_people())) {
    const std::string& model = arguments.model_files.original;
    Say("saved; to see it again: opline report " + ShellWord(file.name()) +
        (model.empty() ? "" : " --model " + ShellWord(model)));
  }
  return program;
}

}  // namespace

Result<OutputFile> CreateRecording(const std::optional<std::string>& output,
                                   const std::string& subject,
                                   const std::vector<std::string>& inputs) {
  if (output) return OutputFile::Create(output, OutputFile::Replaces::kRecordings, inputs);
  return OutputFile::Create(fmt::format("{}-{}.opline", subject, getpid()),
                            OutputFile::Replaces::kNothing);
}

int Record(const RecordArguments& arguments) {
  int exec_errno = 0;
  const Result<RecordedProgram> program = RecordAndReport(arguments, &exec_errno);
  // A shell goes on with its script after Ctrl-C, unless the command died of it.
  if (program && program->died_of_ctrl_c) std::raise(SIGINT);
  if (program) return program->exit.code;
  Fail(program.error());
  if (exec_errno == 0) return kRecordFailed;
  return exec_errno == ENOENT ? kNotFound : kCannotExecute;
}

}  // namespace opline::cli
