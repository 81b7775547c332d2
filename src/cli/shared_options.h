#pragma once

#include "app/exporters.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "recorder/stock_instruments.h"

// The flags that several verbs have.
namespace opline::cli {

inline constexpr int kMostCount = 100'000'000;

inline Choices<std::string> Formats(bool foreign) {
  Choices<std::string> formats;
  for (const Exporter& exporter : Exporters()) {
    if (exporter.is_foreign == foreign) formats.emplace_back(exporter.name, exporter.name);
  }
  return formats;
}

// Any other word is an instrument's name. A program may have its own, so the profile decides.
inline void AddSortOption(CLI::App& verb, ReportOptions& options) {
  using enum SortKey;
  const Choices<SortKey> keys = {
      {"typical", kTypical},   {"total", kTotal},   {"median", kMedian},     {"max", kMax},
      {"calls", kCalls},       {"name", kName},     {"index", kIndex},       {"flops", kFlops},
      {"headroom", kHeadroom}, {"memory", kMemory}, {"first-run", kFirstRun}};
  std::vector<std::string> names;
  for (const auto& key : keys) names.push_back(key.first);
  const auto choose = [=, &options](const std::string& given) {
    const auto found = std::ranges::find(keys, given, &Choices<SortKey>::value_type::first);
    options.sort = found == keys.end() ? kCounter : found->second;
    options.sort_counter = given;
  };
  verb.add_option_function<std::string>(
          "--sort", choose,
          "The order of rows, by an instrument's name or by: " + Join(names, ", "))
      ->type_name("CHOICE");
}

template <typename Target>
void AddGroupingOption(CLI::App& verb, Target& by, bool (*is_offered)(Grouping)) {
  using enum Grouping;
  const Choices<Grouping> all = {{"layer", kLayer}, {"step", kStep},       {"kernel", kKernel},
                                 {"type", kType},   {"module", kModule},   {"pattern", kPattern},
                                 {"role", kRole},   {"backend", kBackend}, {"thread", kThread}};
  Choices<Target> offered;
  for (const auto& [name, grouping] : all) {
    if (is_offered(grouping)) offered.emplace_back(name, grouping);
  }
  AddChoice(verb, "--by", by, offered, "What a row is");
}

inline void AddRowOptions(CLI::App& verb, View& view) {
  AddGroupingOption(verb, view.report.by, [](Grouping /*by*/) { return true; });
  AddCount(verb, "--depth", view.report.depth, 1, 64, "Levels of the tree, with --by module");
  AddCount(verb, "--top", view.top, 0, kMostCount, "Rows to show; 0 for all (tables show 25)");
  AddText(verb, "--filter", view.report.filter, "REGEX",
          "Only rows whose name or type has a match");
}

inline void AddViewOptions(CLI::App& verb, View& view) {
  AddChoice(verb, "--format", view.format, Formats(false), "How to write the report");
  AddRowOptions(verb, view);
  AddSortOption(verb, view.report);
}

inline void AddTagOption(CLI::App& verb, Tags& tags) {
  const auto add = [&tags](const std::vector<std::string>& all) {
    for (const std::string& given : all) {
      const std::size_t equals = given.find('=');
      if (equals == 0 || equals == std::string::npos)
        throw CLI::ValidationError(fmt::format("--tag cannot be '{}': give KEY=VALUE", given));
      tags[given.substr(0, equals)] = given.substr(equals + 1);
    }
  };
  verb.add_option_function<std::vector<std::string>>("--tag", add,
                                                     "A label to keep in the recording")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

inline void AddKeepCommandOption(CLI::App& verb, recorder::Command& command) {
  verb.add_flag("--keep-command", command.is_kept_whole,
                "Store the whole command line (default: the program and its files' names)");
}

inline void AddAnonymizeOption(CLI::App& verb, bool& anonymize) {
  verb.add_flag("--anonymize", anonymize,
                "Drop the command, paths, tags, host name, and the values in attributes");
}

inline void AddInstrumentOption(CLI::App& verb, recorder::Settings& settings) {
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

inline void AddCounterOptions(CLI::App& verb, recorder::Settings& settings) {
  AddText(verb, "--counters", settings.counters, "NAMES",
          "The backends' counters to collect, or all");
  AddDuration(verb, "--counter-period", settings.counter_period_us, 1, "",
              "How often to poll them (default: 10ms)");
}

// As a flag, it leaves a word after it to be the model or the program.
inline void AddSampleOption(CLI::App& verb, std::uint32_t& hertz, std::uint32_t usual,
                            const std::string& help) {
  static constexpr std::uint32_t kMostHertz = 20'000;
  const auto choose = [usual, &hertz](const CLI::results_t& given) {
    hertz = given.back() == "true" ? usual
                                   : ParseNumber<std::uint32_t>(given.back()).value_or(UINT32_MAX);
    if (hertz > kMostHertz)
      throw CLI::ValidationError(
          fmt::format("--sample cannot be '{}': give samples a second, from 0 to {}", given.back(),
                      kMostHertz));
    return true;
  };
  verb.add_option("--sample", choose, help)->expected(0);
}

inline void AddWarmupOption(CLI::App& verb, View& view) {
  AddCount(verb, "--warmup", view.report.selection.warmup, 0, kMostCount,
           "Runs to leave out; 0 keeps every run");
}

inline void AddSelectionOptions(CLI::App& verb, SelectionOptions& selection) {
  AddText(verb, "--phase", selection.phase, "NAME", "Only runs of this phase");
  AddText(verb, "--select-model", selection.model, "NAME", "Only this model of several");
  AddCount(verb, "--process", selection.process, 1, INT32_MAX,
           "Only runs of the process with this id");
}

}  // namespace opline::cli
