#include "kit/hook/module.h"
#include "runtimes/armnn/hook/calls.h"

void opline::hook::Attach(const Library& library) { armnn::AttachToArmNn(library); }
