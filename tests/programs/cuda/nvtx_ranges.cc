// Marks ranges with NVTX's real headers. The argument names a scene; any others are steps' names.
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <span>
#include <string>
#include <thread>

namespace {

nvtxEventAttributes_t Registered(nvtxDomainHandle_t domain, const char* text) {
  nvtxEventAttributes_t range{.version = NVTX_VERSION,
                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                              .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  range.message.registered = nvtxDomainRegisterStringA(domain, text);
  return range;
}

void Push(nvtxDomainHandle_t domain, const char* text) {
  const nvtxEventAttributes_t range = Registered(domain, text);
  nvtxDomainRangePushEx(domain, &range);
}

void Scopes() {
  nvtxDomainHandle_t library = nvtxDomainCreateW(L"library");
  for (int i = 0; i < 3; ++i) {
    std::printf("%d ", nvtxRangePushA("request"));
    nvtxRangePushW(L"d\u00e9code"), nvtxRangePop();
    Push(library, "crossing");
    std::printf("%d\n", nvtxRangePop());
    nvtxDomainRangePop(library);
    std::thread(nvtxRangeEnd, nvtxRangeStartA("handed over")).join();
  }
  nvtxRangePop();
  nvtxMarkA("a mark");
}

void Counters() {
  for (int i = 0; i < 5000; ++i)
    nvtxRangePushA(("step " + std::to_string(i)).c_str()), nvtxRangePop();
}

// The names and kinds of its ranges are those in Nsight's reports of TensorRT.
void Engine(std::span<char*> steps, int runs = 4) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("TensorRT"),
                     myelin = nvtxDomainCreateA("myelin-exec");
  const nvtxEventAttributes_t inner = Registered(myelin, "myelinGraphExecute");
  for (int i = 0; i < runs; ++i) {
    Push(domain, "ExecutionContext::enqueue");
    for (const char* step : steps) {
      Push(domain, step);
      nvtxDomainRangeEnd(myelin, nvtxDomainRangeStartEx(myelin, &inner));
      nvtxDomainRangePop(domain);
    }
    nvtxDomainRangePop(domain);
  }
}

}  // namespace

int main(int count, char** arguments) {
  const std::string scene = arguments[1];
  const std::span<char*> steps = std::span(arguments, count).subspan(2);
  if (scene == "scopes") Scopes();
  if (scene == "counters") Counters();
  if (scene == "engine") Engine(steps);
  if (scene == "two engines") Engine(steps), Engine(steps.subspan(1));
  if (scene == "same start") Engine(steps, 10), Engine(steps.first(2), 10);
  for (int i = 0; scene == "same start in turn" && i < 10; ++i)
    Engine(steps.first(2), 1), Engine(steps, 1);
}
