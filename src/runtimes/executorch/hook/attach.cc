#include "runtimes/executorch/hook/attach.h"

#include <filesystem>

#include "base/files.h"
#include "kit/hook/module.h"
#include "kit/hook/symbols.h"
#include "runtimes/executorch/hook/execution.h"
#include "runtimes/executorch/hook/loading.h"

namespace opline::executorch {
namespace {

void AttachToCore(const hook::Library& library) {
  hook::Symbols symbols(library);
  Core core{VersionBeside(library)};
  symbols.Try(kGetInput, core.get_input);
  symbols.NeedRedirectable(kInitMethod);
  symbols.NeedRedirectable(kExecuteInstruction);
  if (!symbols.problem().empty()) {
    static constinit std::atomic_flag said;
    if (said.test_and_set()) return;
    return hook::WarnOfUnknownVersion(0, "ExecuTorch", core.version, symbols.problem(),
                                      "its runs are not recorded");
  }
  hook::Redirects redirects(library);
  RedirectLoading(redirects, new Core(std::move(core)));
  RedirectExecution(redirects);
}

// PyTorch has an XNNPACK of its own, which is left alone.
void AttachToBackend(const hook::Library& library) {
  hook::Symbols symbols(library);
  const void* compile = symbols.Try(kCompilePartition);
  if (compile == nullptr || !library.Holds(compile)) return;
  symbols.NeedRedirectable(kInvokePartition);
  void* get_profile = symbols.Try("xnn_get_runtime_profiling_info");
  hook::Redirects redirects(library);
  RedirectPartitionLoading(redirects);
  if (symbols.problem().empty())
    RedirectPartitionExecution(redirects,
                               hook::RedirectXnnpackClock(library) ? get_profile : nullptr);
}

}  // namespace

std::string VersionBeside(const hook::Library& library) {
  constexpr std::string_view kBefore = "__version__ = \"";
  const std::filesystem::path folder = std::filesystem::path(library.path()).parent_path();
  for (const char* place : {"../version.py", "../../version.py"}) {
    const Result<Mapping> file = MapFile(folder / place);
    const std::size_t at = file ? file->bytes().find(kBefore) : std::string_view::npos;
    if (at == std::string_view::npos) continue;
    const std::string_view rest = file->bytes().substr(at + kBefore.size());
    return std::string(rest.substr(0, rest.find_first_of("+\"")));
  }
  return "";
}

}  // namespace opline::executorch

void opline::hook::Attach(const Library& library) {
  if (OffersUnhooked(library, executorch::kExecute)) executorch::AttachToCore(library);
  if (OffersUnhooked(library, executorch::kInvokePartition)) executorch::AttachToBackend(library);
}
