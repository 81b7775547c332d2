#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "kit/import/importer.h"
#include "kit/import/packet_reader.h"
#include "kit/run_support.h"
#include "link/linker.h"

namespace opline {

struct ServerInfo;  // In collector/packet_server.h.

struct Exporter;  // In exporters/exporter.h.

struct KnownBackend {
  std::string_view name;  // It also stands for its numbered devices: "CUDA" for "CUDA0".
  Backend facts;
};

// What to do about a finding, in one runtime's own terms.
struct KnownRemedy {
  std::string_view finding;
  std::string_view text;
};

struct HookInfo {
  std::string_view name;  // For --hooks, as given to HOOK in the runtime's CMakeLists.txt.
  std::string_view title;
  // A list of plug-ins that the runtime itself reads. The hook's module is added to it.
  const char* plugin_variable = nullptr;
  // The same, but it names only one. If it is another tool's, the hook gives way.
  const char* injection_variable = nullptr;
  bool is_on_request = false;  // It is not among "all".
};

// A line of `opline doctor`.
struct Diagnosis {
  bool works;
  std::string detail;
  std::string remedy{};
};

// All that the opline command knows of one runtime. Each folder of runtimes/ defines one, as
// opline::NAME::kRuntimeInfo. Every part after the title is optional.
struct RuntimeInfo {
  std::optional<Backend> FindBackend(std::string_view spelt) const {
    const std::string_view unnumbered = spelt.substr(0, spelt.find_last_not_of("0123456789") + 1);
    for (const KnownBackend& backend : backends) {
      if (backend.name == spelt || backend.name == unnumbered) return backend.facts;
    }
    return std::nullopt;
  }

  std::string_view name;                        // The folder's, and for --runtime.
  std::string_view title;                       // For messages.
  std::span<const std::string_view> aliases{};  // Other spellings of Model::runtime.

  std::span<const Importer> importers{};
  std::span<const Exporter* const> exporters{};
  std::span<const link::Linker> linkers{};
  std::span<const KnownBackend> backends{};  // As its steps spell them. Any other is unknown.
  std::span<const KnownRemedy> remedies{};
  // Called for each of this runtime's models whenever a profile is read, before and after linking.
  // A converted profile has been through them before, so a second call must change nothing.
  void (*find_layers)(Profile& profile, Model& model, std::span<const StepId> steps) = nullptr;
  Status (*resolve)(const link::ModelSteps& subject) = nullptr;

  const HookInfo* hook = nullptr;
  const RunSupport* run = nullptr;
  Diagnosis (*diagnose)() = nullptr;  // What the hook needs of this machine.

  // For `opline listen`. A recording has one kind of chunk for packets, so one runtime has these.
  const ServerInfo* server = nullptr;
  MakePacketReader make_packet_reader = nullptr;
};

using RuntimeList = std::span<const RuntimeInfo* const>;

}  // namespace opline
