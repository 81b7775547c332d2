#pragma once

#include "cli/shared_options.h"
#include "cli/top_view.h"

// The flags and verbs for watching a program while it runs.
namespace opline::cli {

inline void AddMonitorOptions(CLI::App& verb, RecordArguments& arguments) {
  live::SnapshotOptions& snapshots = arguments.snapshots;
  AddDuration(verb, "--snapshot-over", snapshots.over_us, 1, "",
              "Save the last seconds around each run that takes longer, such as 50ms");
  AddCount(verb, "--max-snapshots", snapshots.most, 1, kMostCount,
           "Of those, keep the newest N (default: 20)");
  AddSize(verb, "--max-snapshot-size", snapshots.most_bytes,
          "And no more than this in all (default: 1GB)");
  verb.get_option("--snapshot-over")->needs("--keep-last");
  for (const char* flag : {"--max-snapshots", "--max-snapshot-size"})
    verb.get_option(flag)->needs("--snapshot-over");
  const auto serve = [&arguments](const std::string& given) {
    const Result<live::Address> address = live::Address::Parse(given);
    if (!address) throw CLI::ValidationError(address.error().what + "; " + address.error().hint);
    arguments.metrics = *address;
  };
  verb.add_option_function<std::string>(
          "--metrics", serve, "Serve metrics for Prometheus; a bare port is on loopback only")
      ->type_name("[ADDRESS:]PORT");
}

inline CLI::App* AddSnapshot(CLI::App& app, SnapshotArguments& arguments) {
  CLI::App& verb =
      *app.add_subcommand("snapshot", "Save the last seconds of a running 'record --keep-last'");
  AddText(verb, "FILE", arguments.file, "", "The name that 'record' has after -o")->required();
  AddText(verb, "-o,--output", arguments.output, "FILE",
          "The snapshot (default: FILE-TIME.opline)");
  return &verb;
}

inline CLI::App* AddTop(CLI::App& app, TopArguments& arguments) {
  CLI::App& verb = *app.add_subcommand("top", "Show a live table of a running 'record'");
  AddText(verb, "FILE", arguments.file, "", "The name that 'record' has after -o")->required();
  AddDuration(verb, "--interval", arguments.interval_ms, 1e3, "s",
              "How often to renew it (default: 1s)");
  AddDuration(verb, "--window", arguments.window_ms, 1e3, "s",
              "How far back it looks (default: 10s)");
  AddSelectionOptions(verb, arguments.view.report.selection);
  AddText(verb, "--model", arguments.model_files.original, "FILE",
          "The model's file, if the recording does not hold it");
  AddRowOptions(verb, arguments.view);
  AddChoice(verb, "--sort", arguments.view.report.sort,
            Choices<std::optional<SortKey>>(kLiveSortKeys.begin(), kLiveSortKeys.end()),
            "The order of rows");
  return &verb;
}

}  // namespace opline::cli
