#include "app/runtimes.h"

#include <algorithm>

#include "app/load.h"
#include "collector/packet_server.h"
#include "kit/hook/environment.h"

namespace opline {

const RuntimeInfo* FindRuntime(std::string_view name) {
  for (const RuntimeInfo* runtime : Runtimes()) {
    const auto aliases = runtime->aliases;
    if (runtime->name == name || std::find(aliases.begin(), aliases.end(), name) != aliases.end())
      return runtime;
  }
  return nullptr;
}

const RuntimeInfo& ServedRuntime() {
  return **std::find_if(Runtimes().begin(), Runtimes().end(),
                        [](const RuntimeInfo* runtime) { return runtime->server != nullptr; });
}

ModelFormats KnownFormats() {
  static const std::vector<const ModelFormat*> kFormats = [] {
    std::vector<const ModelFormat*> formats;
    for (const RuntimeInfo* runtime : Runtimes()) {
      for (const link::Linker& linker : runtime->linkers) formats.push_back(linker.format);
      if (runtime->run == nullptr) continue;
      for (const FormatScore& taken : runtime->run->formats) formats.push_back(taken.format);
    }
    std::sort(formats.begin(), formats.end(),
              [](const ModelFormat* a, const ModelFormat* b) { return a->name < b->name; });
    formats.erase(std::unique(formats.begin(), formats.end()), formats.end());
    return formats;
  }();
  return kFormats;
}

std::vector<std::string> FilesOfModel(const std::string& path) {
  return FilesOfModel(path, KnownFormats());
}

std::map<std::string, std::string> EnvironmentWithoutServer() {
  return {{ServedRuntime().server->sdk_variable, "0"}};
}

const DriverContext& ContextForDriver() {
  static const DriverContext kContext = [] {
    DriverContext context{
        Runtimes(), KnownFormats(),
        [](ByteStream& recording) { return LoadProfile(recording, "the recording"); },
        EnvironmentWithoutServer()};
    // Under `opline record`, a runner would be hooked twice.
    context.runner_environment[hook::kHooksVariable] = "";
    return context;
  }();
  return kContext;
}

}  // namespace opline
