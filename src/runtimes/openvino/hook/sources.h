#pragma once

#include <memory>
#include <string>

#include "kit/hook/load_timer.h"
#include "kit/hook/redirect.h"
#include "runtimes/openvino/hook/api.h"

// Follows a model from its file to its compilation.
namespace opline::openvino {

struct Source {
  std::string name = "(from memory)";
  const char* format = "";
  std::string graph{};     // Without weights. Empty if it is unknown.
  hook::LoadTimer load{};  // Whole once the compilation has ended.
};

void WrapSources(hook::Redirects& redirects, const hook::Library& library, Api* api);

// Of the compilation that the calling thread works for. Null if that is unknown.
std::shared_ptr<const Source> SourceBeingCompiled();

}  // namespace opline::openvino
