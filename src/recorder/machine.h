#pragma once

#include <string>
#include <vector>

#include "format/descriptions.h"

namespace opline::recorder {

// What was profiled. Arguments may hold keys and passwords, so unless it `is_kept_whole`, a
// recording has only the program's name and the base names of those arguments that are files.
struct Command {
  std::vector<std::string> words;
  bool is_kept_whole = false;
};

// Where and when a recording of `command` is being made.
std::vector<format::Property> DescribeMachine(const Command& command);

}  // namespace opline::recorder
