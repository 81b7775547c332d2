#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "driver/context.h"
#include "kit/runtime.h"

// The runtimes of this build, and what follows from them.
namespace opline {

// Sorted by name.
RuntimeList Runtimes();
// By its name or an alias. Null for a runtime outside the project.
const RuntimeInfo* FindRuntime(std::string_view name);
// The one with a protocol of its own, which `opline listen` serves.
const RuntimeInfo& ServedRuntime();

// Those that some runtime runs or links to, sorted by name.
ModelFormats KnownFormats();
// The file itself, and those that hold its weights.
std::vector<std::string> FilesOfModel(const std::string& path);

// Keeps a child's events from going to a server that it was told of in our own environment.
std::map<std::string, std::string> EnvironmentWithoutServer();
const DriverContext& ContextForDriver();

}  // namespace opline
