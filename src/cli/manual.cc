#include "cli/manual.h"

#include <fmt/core.h>

#include "base/strings.h"

namespace opline::cli {
namespace {

std::string Roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) escaped += c == '-' ? "\\-" : (c == '\\' ? "\\e" : std::string(1, c));
  return escaped;
}

}  // namespace

std::string ManualPage(const std::string& summary, const std::vector<VerbHelp>& verbs) {
  std::string page = fmt::format(
      ".TH OPLINE 1 \"\" \"opline {}\"\n.SH NAME\nopline \\- {}\n.SH SYNOPSIS\n.B opline\n"
      ".I VERB\n[\\fIOPTION\\fP...] [\\fIARGUMENT\\fP...]\n.SH VERBS\n",
      OPLINE_VERSION, Roff(summary));
  for (const VerbHelp& verb : verbs) {
    page += fmt::format(".SS opline {}\n{}.\n", verb.name, Roff(verb.help));
    for (const OptionHelp& option : verb.options)
      page += fmt::format(".TP\n\\fB{}\\fP \\fI{}\\fP\n{}\n", Roff(Join(option.flags, ", ")),
                          Roff(option.value), Roff(option.help));
  }
  return page +
         ".SH EXIT STATUS\n0 is success, 1 a gate that failed, 2 bad usage or input, and 3 a "
         "failure "
         "of the runtime.\n.B record\nexits with the program's status.\n";
}

std::string BashCompletion(const std::vector<VerbHelp>& verbs) {
  std::vector<std::string> names;
  std::string cases;
  for (const VerbHelp& verb : verbs) {
    names.push_back(verb.name);
    std::vector<std::string> flags;
    for (const OptionHelp& option : verb.options) {
      for (const std::string& flag : option.flags) {
        flags.push_back(flag);
        if (!option.choices.empty())
          cases += fmt::format("    '{} {} '*) words='{}' ;;\n", verb.name, flag,
                               Join(option.choices, " "));
      }
    }
    cases += fmt::format("    '{} '*' -'*) words='{}' ;;\n", verb.name, Join(flags, " "));
  }
  return fmt::format(R"sh(_opline() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $word" in
{}  esac
  ((COMP_CWORD > 1)) || words='{} --help --version'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _opline opline
)sh",
                     cases, Join(names, " "));
}

}  // namespace opline::cli
