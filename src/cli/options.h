#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "base/strings.h"
#include "cli/manual.h"

// The kinds of value that flags take, with errors that say what would do.
namespace opline::cli {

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
      ->type_name("CHOICE");
}

inline std::vector<VerbHelp> HelpOf(const CLI::App& app) {
  std::vector<VerbHelp> verbs;
  for (const CLI::App* verb : app.get_subcommands({})) {
    verbs.push_back({verb->get_name(), verb->get_description(), {}});
    for (const CLI::Option* option : verb->get_options()) {
      OptionHelp& help = verbs.back().options.emplace_back();
      for (const std::string& letter : option->get_snames()) help.flags.push_back("-" + letter);
      for (const std::string& word : option->get_lnames()) help.flags.push_back("--" + word);
      help.value = help.flags.empty() ? option->get_name() : option->get_type_name();
      help.help = option->get_description();
      if (help.value != "CHOICE") continue;
      for (const std::string_view choice :
           Split(std::string_view(help.help).substr(help.help.rfind(": ") + 2), ", "))
        help.choices.emplace_back(choice);
    }
  }
  return verbs;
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
    target = *count;  // NOLINT(bugprone-optional-value-conversion): a target may be either.
  };
  verb.add_option_function<std::string>(flag, parse, help)->type_name("N");
}

template <typename T>
CLI::Option* AddText(CLI::App& verb, const std::string& flag, T& target, const std::string& type,
                     const std::string& help) {
  const auto set = [&target](const std::string& given) { target = given; };
  return verb.add_option_function<std::string>(flag, set, help)->type_name(type);
}

inline void AddList(CLI::App& verb, const std::string& flag, std::vector<std::string>& target,
                    const std::string& type, const std::string& help) {
  verb.add_option(flag, target, help)
      ->type_name(type)
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

// A number and one of the units, in the smallest of them. Negative if it is no such thing.
inline double AmountIn(const std::string& given, const std::map<std::string, double>& units,
                       const std::string& usual) {
  const std::size_t end = std::min(given.find_first_not_of("0123456789."), given.size());
  const auto unit = units.find(end == given.size() ? usual : given.substr(end));
  return unit == units.end()
             ? -1
             : ParseNumber<double>(given.substr(0, end)).value_or(-1) * unit->second;
}

// `target` counts in units of `unit_us`. A bare number is in the unit `usual`, if there is one.
inline void AddDuration(CLI::App& verb, const std::string& flag, std::uint32_t& target,
                        double unit_us, const std::string& usual, const std::string& help,
                        bool may_be_zero = false) {
  const auto parse = [=, &target](const std::string& given) {
    const double count =
        AmountIn(given, {{"us", 1}, {"ms", 1e3}, {"s", 1e6}, {"m", 60e6}}, usual) / unit_us;
    if (count < (may_be_zero ? 0 : 1) || count > UINT32_MAX) {
      throw CLI::ValidationError(
          fmt::format("{} cannot be '{}': give a time such as 500us, 10ms or 2s", flag, given));
    }
    target = static_cast<std::uint32_t>(count);
  };
  verb.add_option_function<std::string>(flag, parse, help)->type_name("TIME");
}

inline void AddSize(CLI::App& verb, const std::string& flag, std::uint64_t& target,
                    const std::string& help) {
  const auto parse = [=, &target](const std::string& given) {
    const double bytes = AmountIn(
        AsciiLower(given),
        {{"kb", 1e3}, {"mb", 1e6}, {"gb", 1e9}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}},
        "");
    if (bytes < 1 || bytes > 1e18)
      throw CLI::ValidationError(
          fmt::format("{} cannot be '{}': give a size such as 200MB or 2GB", flag, given));
    target = static_cast<std::uint64_t>(bytes);
  };
  verb.add_option_function<std::string>(flag, parse, help)->type_name("SIZE");
}

// `target` is a fraction. The sign may be left out.
inline void AddPercentage(CLI::App& verb, const std::string& flag, std::optional<double>& target,
                          const std::string& help) {
  const auto parse = [=, &target](const std::string& given) {
    std::string_view number = given;
    const bool has_sign = RemoveSuffix(number, "%");
    const double percent = ParseNumber<double>(number).value_or(-1);
    // 0.05 could be meant as 5%.
    if (!(percent >= 0 && percent <= 1e6) || (!has_sign && percent > 0 && percent < 1))
      throw CLI::ValidationError(
          fmt::format("{} cannot be '{}': give a percentage such as 5% or 0.5%", flag, given));
    target = percent / 100;
  };
  verb.add_option_function<std::string>(flag, parse, help)->type_name("PERCENT");
}

}  // namespace opline::cli
