#include "runtimes/onnxruntime/hook/attach.h"
#include "kit/hook/module.h"

void opline::hook::Attach(const Library& library) {
  onnxruntime::AttachCApi(library);
  onnxruntime::AttachPython(library);
}
