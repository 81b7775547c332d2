#pragma once

#include <filesystem>
#include <string>

#include "base/result.h"

// opline's own files, found from the place of the running program.
namespace opline {

// The directory that holds bin, lib and libexec.
std::filesystem::path InstallationPrefix();
// A program or library in libexec/opline.
Result<std::string> FindHelper(const std::string& name);

}  // namespace opline
