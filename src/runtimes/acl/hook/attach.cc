#include "kit/hook/module.h"
#include "kit/hook/redirect.h"
#include "runtimes/acl/hook/graph.h"
#include "runtimes/acl/hook/scheduler.h"

void opline::hook::Attach(const Library& library) {
  const bool has_schedulers = acl::HasUnhookedSchedulers(library);
  const bool has_graphs = acl::HasUnhookedGraphs(library);
  if (!has_schedulers && !has_graphs) return;
  // The core may come later in the loader's list than a library that needs it.
  const acl::Core* core = acl::Core::In(library);
  for (const Library& other : LoadedLibraries()) {
    if (core == nullptr) core = acl::Core::In(other);
  }
  if (core == nullptr) return;
  if (has_schedulers) acl::AttachSchedulers(library, *core);
  if (has_graphs) acl::AttachGraphs(library, *core);
}
