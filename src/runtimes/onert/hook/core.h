#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "kit/hook/library.h"

// What the hook knows of ONE's private classes, in libonert_core.so.
namespace opline::onert {

inline constexpr const char* kExecute = "_ZN5onert4exec9Execution7executeEv";

struct Core {
  using Getter = const void*(const void* object);

  // Call it before anything in the library is redirected.
  static Core In(const hook::Library& library);

  // The types of an executor's operations, by their index. Empty if they cannot be read.
  std::optional<std::map<std::uint32_t, std::string>> OperationsOf(const void* executor,
                                                                   bool trains) const;
  // From what an observer is told of where an operation is.
  std::uint32_t SubgraphAt(std::uint32_t place) const {
    return names_model_too ? place >> 16 : place & 0xFFFF;
  }

  std::string problem = "its libonert_core.so was not found";  // Empty if all is as we know it.
  bool names_model_too = false;
  Getter* graph_of_executor = nullptr;
  Getter* graph_of_trainer = nullptr;
  Getter* operations_of_graph = nullptr;
};

// "cpu", from an onert::backend::cpu::Backend.
std::string NameOfBackend(const void* backend);

}  // namespace opline::onert
