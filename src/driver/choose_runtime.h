#pragma once

#include <string>
#include <vector>

#include "kit/runtime.h"

namespace opline {

// The names that --runtime takes.
std::vector<std::string> NamesOfDrivenRuntimes(RuntimeList runtimes);

// The runtime of that name, if it can take the file. Without a name, the one with the highest score
// for the file, and of equal ones the first in the list.
Result<const RuntimeInfo*> ChooseRuntime(RuntimeList runtimes, const ModelFile& file,
                                         const std::string& name,
                                         std::string_view option_prefix = "--");

}  // namespace opline
