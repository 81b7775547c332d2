#include "kit/hook/module.h"
#include "runtimes/onert/hook/calls.h"

void opline::hook::Attach(const Library& library) { onert::AttachToOne(library); }
