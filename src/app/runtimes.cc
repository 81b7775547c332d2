#include "app/runtimes.h"

#include <algorithm>

#include "app/hook_environment.h"
#include "app/load.h"
#include "collector/packet_server.h"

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

namespace {

// It names the hooks even if there are none, or under `opline record` a runner would get them all.
Result<std::map<std::string, std::string>> RunnerEnvironment(std::string_view names) {
  // They may own a link to the hooks, which has to outlive the runners.
  static std::map<std::string, HookEnvironment, std::less<>> made;
  auto found = made.find(names);
  if (found == made.end()) {
    OPLINE_LET(hooks, ChooseHooks(std::string(names)));
    OPLINE_LET(environment, HookEnvironment::Create(hooks));
    found = made.emplace(names, std::move(environment)).first;
  }
  std::map<std::string, std::string> variables = found->second.variables;
  variables.merge(EnvironmentWithoutServer());
  return variables;
}

}  // namespace

const DriverContext& ContextForDriver() {
  static const DriverContext kContext{
      Runtimes(), KnownFormats(),
      [](ByteStream& recording) { return LoadProfile(recording, "the recording"); },
      RunnerEnvironment};
  return kContext;
}

}  // namespace opline
