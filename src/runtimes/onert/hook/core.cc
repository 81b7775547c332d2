#include "runtimes/onert/hook/core.h"

#include <array>

#include "base/strings.h"
#include "kit/hook/classes.h"
#include "kit/hook/safe_reader.h"
#include "kit/hook/symbols.h"

namespace opline::onert {
namespace {

// A function's mangled name holds its parameters, so these confirm what our observer is passed.
constexpr std::string_view kJobInSubgraph =
    "_ZN5onert4exec15TracingObserver14handleJobBeginEPNS0_9IExecutorENS_4util5IndexItNS_2ir16Subgra"
    "phIndexTagEEENS5_IjNS6_17OperationIndexTagEEEPKNS_7backend7BackendE";
constexpr std::string_view kJobInModelAndSubgraph =
    "_ZN5onert4exec15TracingObserver14handleJobBeginEPNS0_9IExecutorESt4pairINS_4util5IndexItNS_2ir"
    "13ModelIndexTagEEENS6_ItNS7_16SubgraphIndexTagEEEENS6_IjNS7_17OperationIndexTagEEEPKNS_7backen"
    "d7BackendE";

}  // namespace

Core Core::In(const hook::Library& library) {
  hook::Symbols symbols(library);
  Core core{.names_model_too = symbols.Try(kJobInSubgraph) == nullptr};
  if (core.names_model_too) symbols.Need(kJobInModelAndSubgraph);
  symbols.Need("_ZNK5onert4exec12ExecutorBase5graphEv", core.graph_of_executor);
  symbols.Need("_ZNK5onert2ir5Graph10operationsEv", core.operations_of_graph);
  symbols.Try("_ZNK5onert4exec5train17TrainableExecutor5graphEv", core.graph_of_trainer);
  symbols.Need("_ZN5onert4exec14LinearExecutor11executeImplERKNS0_17ExecutionObserveeE");
  bool is_in_order = true;
  std::size_t expected = 0;
  for (const char* event :
       {"19handleSubgraphBegin", "14handleJobBegin", "12handleJobEnd", "17handleSubgraphEnd"}) {
    const std::string function = std::string("_ZN5onert4exec15TracingObserver") + event + "E*";
    if (symbols.NeedSlot("_ZTVN5onert4exec15TracingObserverE", function) != expected++)
      is_in_order = false;
  }
  core.problem = symbols.problem();
  if (core.problem.empty() && !is_in_order) core.problem = "its observers have other functions";
  return core;
}

std::optional<std::map<std::uint32_t, std::string>> Core::OperationsOf(const void* executor,
                                                                       bool trains) const {
  Getter* graph_of = trains ? graph_of_trainer : graph_of_executor;
  if (graph_of == nullptr) return std::nullopt;
  hook::SafeReader reader;
  std::map<std::uint32_t, std::string> types;
  // They begin with an unordered_map from an index to a unique_ptr.
  const auto table = reinterpret_cast<hook::Address>(operations_of_graph(graph_of(executor)));
  for (const hook::Address entry : reader.Entries(table)) {
    constexpr std::uint32_t kMostOperations = 1 << 22;
    const auto index = static_cast<std::uint32_t>(reader.Word(entry));
    const hook::Address operation = reader.Word(entry + sizeof(hook::Address));
    if (index >= kMostOperations || !reader.IsA(operation, "N5onert2ir")) return std::nullopt;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it has just been checked.
    types[index] = hook::Unqualified(hook::ClassOf(reinterpret_cast<const void*>(operation)));
  }
  return types;
}

std::string NameOfBackend(const void* backend) {
  const std::string type = hook::ClassOf(backend);
  std::string_view space = type;
  RemoveSuffix(space, "::Backend");
  return std::string(hook::Unqualified(space));
}

}  // namespace opline::onert
