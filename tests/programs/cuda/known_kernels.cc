// Launches kernels of known length, on a real GPU or the simulated one. The argument names a scene.
#include <cupti.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <opline/opline.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

// void spin(unsigned long ns). The driver compiles it, so no nvcc is needed.
constexpr const char* kSpin = R"(.version 6.0
.target sm_70
.address_size 64
.visible .entry _Z4spinm(.param .u64 ns) {
  .reg .pred %more;
  .reg .u64 %until, %now;
  ld.param.u64 %until, [ns];
  mov.u64 %now, %globaltimer;
  add.u64 %until, %until, %now;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %more, %now, %until;
  @%more bra again;
  ret;
})";

constexpr int kRuns = 11;
constexpr std::size_t kBytes = 64 << 20;

CUfunction g_spin = nullptr;
CUdeviceptr g_memory = 0;
std::array<CUstream, 2> g_streams{};
opline_id g_model = 0;

void Check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::printf("CUDA error %d\n", result);
  std::exit(1);
}

CUresult TrySpin(std::uint64_t microseconds, unsigned blocks, int stream) {
  std::uint64_t ns = 1000 * microseconds;
  void* argument = &ns;
  return cuLaunchKernel(g_spin, blocks, 1, 1, 32, 1, 1, 0, g_streams.at(stream), &argument,
                        nullptr);
}

void Spin(std::uint64_t microseconds, int stream = 0) { Check(TrySpin(microseconds, 2, stream)); }

void Synchronize() {
  for (CUstream stream : g_streams) Check(cuStreamSynchronize(stream));
}

void Think() { std::this_thread::sleep_for(std::chrono::milliseconds(5)); }

void Layer(const char* name, const std::function<void()>& work) {
  static std::map<std::string, opline_id> steps;
  opline_id& step = steps[name];
  if (step == 0) {
    constexpr std::array<std::int64_t, 2> kShape = {1000, 1000};
    const std::array<opline_tensor, 3> tensors = {{{"", "float16", kShape.data(), 2},
                                                   {"", "float16", kShape.data(), 2},
                                                   {name, "float16", kShape.data(), 2}}};
    const opline_layer_info layer{.size = sizeof(layer),
                                  .name = name,
                                  .type = "MatMul",
                                  .index = static_cast<std::uint32_t>(steps.size()),
                                  .inputs = tensors.data(),
                                  .input_count = 2,
                                  .outputs = &tensors[2],
                                  .output_count = 1};
    const opline_id id = opline_add_layer(g_model, &layer);
    const opline_step_info info{.size = sizeof(info),
                                .name = name,
                                .backend = "cuda",
                                .layers = &id,
                                .layer_count = 1,
                                .flags = OPLINE_STEP_LAUNCH_ONLY};
    step = opline_add_step(g_model, &info);
  }
  opline_step_begin(step);
  work();
  opline_step_end(step);
}

void Run(const std::function<void()>& work) {
  opline_run_begin(g_model, 0, 0);
  work();
  opline_run_end(g_model);
}

void Repeat(const std::function<void()>& work, int runs = kRuns) {
  for (int i = 0; i < runs; ++i) Run(work), Synchronize();
}

void TwoLayers() {
  Layer("short", [] { Spin(1000); });
  Layer("long", [] { Spin(2000), Spin(3000); });
}

CUgraphExec Capture(const std::function<void()>& work) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  Check(cuStreamBeginCapture(g_streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
  work();
  Check(cuStreamEndCapture(g_streams[0], &graph));
  Check(cuGraphInstantiateWithFlags(&executable, graph, 0));
  Check(cuGraphDestroy(graph));
  return executable;
}

void Replay(CUgraphExec executable, bool in_runs) {
  const auto launch = [&] { Check(cuGraphLaunch(executable, g_streams[0])); };
  if (in_runs) return Repeat(launch);
  for (int i = 0; i < kRuns; ++i) launch(), Synchronize();
}

// With the ranges that TensorRT makes, and without the SDK.
void Engine() {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("TensorRT");
  const auto push = [](const char* text) {
    nvtxEventAttributes_t range{.version = NVTX_VERSION,
                                .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                .messageType = NVTX_MESSAGE_TYPE_ASCII};
    range.message.ascii = text;
    nvtxDomainRangePushEx(domain, &range);
  };
  push("ExecutionContext::enqueue");
  push("short"), Spin(1000), nvtxDomainRangePop(domain);
  push("long"), Spin(2000), Spin(3000), nvtxDomainRangePop(domain);
  nvtxDomainRangePop(domain);
}

int g_kernels_of_other_tool = 0;

void* CuptiFunction(const char* name) {
  static void* library =
      dlopen(CUPTI_API_VERSION >= 130000 ? "libcupti.so.13" : "libcupti.so.12", RTLD_LAZY);
  return dlsym(library, name);
}
#define CUPTI(function) reinterpret_cast<decltype(&(function))>(CuptiFunction(#function))

void StartOtherTool() {
  CUpti_SubscriberHandle subscriber = nullptr;
  std::printf(
      "subscribed: %d\n",
      CUPTI(cuptiSubscribe)(
          &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
  CUPTI(cuptiActivityRegisterCallbacks)
  ([](std::uint8_t** buffer, std::size_t* size,
      std::size_t* most) { *buffer = new std::uint8_t[*size = 1 << 20], *most = 0; },
   [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid) {
     for (CUpti_Activity* record = nullptr;
          CUPTI(cuptiActivityGetNextRecord)(buffer, valid, &record) == CUPTI_SUCCESS;)
       ++g_kernels_of_other_tool;
     delete[] buffer;
   });
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void RunWithOtherTool() {
  Repeat(TwoLayers);
  CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::printf("the other tool saw %d kernels\n", g_kernels_of_other_tool);
}

std::map<std::string, std::function<void()>> Scenes() {
  static std::vector<char> host(kBytes);
  return {
      {"layers", [] { Repeat(TwoLayers); }},
      {"back to back",
       [] {
         for (int i = 0; i < kRuns; ++i) Run(TwoLayers);
         Synchronize();
       }},
      {"slow end", [] { Repeat([] { Layer("first", [] { Spin(100); }), Think(); }); }},
      {"killed",
       [] {
         for (int i = 0; i < kRuns; ++i) Run([] { Layer("short", [] { Spin(5'000'000); }); });
         _exit(0);
       }},
      {"failed launch", [] { Repeat([] { TwoLayers(), std::printf("%d\n", TrySpin(1, 0, 0)); }); }},
      {"streams",
       [] {
         Repeat([] {
           Layer("left", [] { Spin(20'000, 0); });
           Layer("right", [] { Spin(20'000, 1); });
         });
       }},
      {"transfers",
       [] {
         Repeat([] {
           Layer("clear", [] { Check(cuMemsetD8Async(g_memory, 0, kBytes, g_streams[0])); });
           Layer("read",
                 [] { Check(cuMemcpyDtoHAsync(host.data(), g_memory, kBytes, g_streams[0])); });
         });
       }},
      {"slow host",
       [] {
         Repeat([] {
           Layer("first", [] { Spin(100); }), Think(), Layer("second", [] { Spin(100); });
         });
       }},
      {"synchronizing",
       [] {
         Repeat([] {
           Layer("item", [] { Spin(1000), Synchronize(); });
           Think(), Layer("after", [] { Spin(1000); });
         });
       }},
      {"graph", [] { Replay(Capture([] { Run(TwoLayers); }), false); }},
      {"graph in runs", [] { Replay(Capture([] { Run(TwoLayers); }), true); }},
      {"engine",
       [] {
         for (int i = 0; i < kRuns; ++i) Engine(), Synchronize();
       }},
      {"engine in a graph", [] { Replay(Capture(Engine), false); }},
      {"unfinished",
       [] { Repeat(TwoLayers), Run([] { Layer("short", [] { Spin(5'000'000); }); }); }},
      {"other tool later", [] { Repeat(TwoLayers), StartOtherTool(), RunWithOtherTool(); }},
      {"other tool first", RunWithOtherTool}};
}

}  // namespace

int main(int count, char** arguments) {
  const std::string scene = count > 1 ? arguments[1] : "layers";
  if (scene == "other tool first") StartOtherTool();
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  Check(cuInit(0));
  Check(cuDevicePrimaryCtxRetain(&context, 0));
  Check(cuCtxSetCurrent(context));
  Check(cuModuleLoadData(&module, kSpin));
  Check(cuModuleGetFunction(&g_spin, module, "_Z4spinm"));
  Check(cuMemAlloc(&g_memory, kBytes));
  for (CUstream& stream : g_streams) Check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  g_model = opline_add_model("known", "test", "");
  Scenes().at(scene)();
  std::puts("done");
}
