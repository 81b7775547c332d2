#include "runtimes/opencv/hook/attach.h"
#include "kit/hook/module.h"

void opline::hook::Attach(const Library& library) {
  opencv::AttachDnn(library);
  opencv::AttachParallelFor(library);
  opencv::AttachWheel(library);
}
