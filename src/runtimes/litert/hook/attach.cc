#include "runtimes/litert/hook/attach.h"
#include "kit/hook/module.h"

void opline::hook::Attach(const Library& library) {
  litert::AttachCompiledModels(library);
  litert::AttachPython(library);
}
