#include "runtimes/llama/hook/attach.h"
#include "kit/hook/module.h"

void opline::hook::Attach(const Library& library) {
  llama::AttachGgml(library);
  llama::AttachLlama(library);
  llama::AttachWhisper(library);
}
