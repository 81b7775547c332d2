#include "runtimes/litert/hook/session.h"

#include <filesystem>

#include "base/strings.h"
#include "runtimes/litert/hook/run.h"

namespace opline::litert {

std::string VersionOfWheel(const std::string& library) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::directory_iterator entry(fs::path(library).parent_path().parent_path(), error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::string_view version = name;
    if (RemovePrefix(version, "ai_edge_litert-") && RemoveSuffix(version, ".dist-info"))
      return std::string(version);
  }
  return "";
}

Session::Session(Source source)
    : source_(std::move(source)), interpreter_(source_.graph.subgraph_count(), Run::WrapKernel) {}

Signature& Session::SignatureOf(std::optional<std::uint32_t> subgraph) {
  const auto [entry, is_new] = signatures_.try_emplace(subgraph, source_, interpreter_, subgraph);
  if (is_new) opline_set_property(entry->second.model(), "memory", "reused");
  if (is_new && std::exchange(last_model_, entry->second.model()) == 0) load.Describe(last_model_);
  return entry->second;
}

}  // namespace opline::litert
