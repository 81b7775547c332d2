#pragma once

#include <string>
#include <vector>

// The manual page and shell completion, made from what the parser was told.
namespace opline::cli {

struct OptionHelp {
  std::vector<std::string> flags;  // None for a positional argument.
  std::string value;               // Empty if it takes none.
  std::string help;
  std::vector<std::string> choices;
};

struct VerbHelp {
  std::string name;
  std::string help;
  std::vector<OptionHelp> options;
};

std::string ManualPage(const std::string& summary, const std::vector<VerbHelp>& verbs);
// zsh reads it too, after `bashcompinit`.
std::string BashCompletion(const std::vector<VerbHelp>& verbs);

}  // namespace opline::cli
