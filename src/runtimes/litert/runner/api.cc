#include "runtimes/litert/runner/api.h"

#include "kit/hook/library.h"
#include "kit/runner/shared_library.h"

namespace opline::litert {

namespace {

// Its profiler reads the process's memory use several times in a run, partly from /proc. That takes
// longer than a small model does, and we have no use for it.
void StopMemoryReadings(const void* in_library) {
  const auto no_usage = +[](int, void*) { return -1; };
  const auto no_heap = +[] { return std::array<int, 10>{}; };
  const auto no_large_heap = +[] { return std::array<std::size_t, 10>{}; };
  const std::optional<hook::Library> library = hook::Library::At(in_library);
  if (!library) return;
  library->ForEachImport([&](void** slot, std::string_view name) {
    if (name == "getrusage") library->Write(slot, reinterpret_cast<void*>(no_usage));
    if (name == "mallinfo") library->Write(slot, reinterpret_cast<void*>(no_heap));
    if (name == "mallinfo2") library->Write(slot, reinterpret_cast<void*>(no_large_heap));
  });
}

}  // namespace

Result<Api> Api::Load(const std::string& path) {
  OPLINE_LET(library, runner::SharedLibrary::Open(path));
  Api api{};
  for (const auto& [word, side] :
       {std::pair<std::string, Side*>{"Input", &api.inputs}, {"Output", &api.outputs}}) {
    library.Need(("LiteRtGetNumSignature" + word + "s").c_str(), side->Count);
    library.Need(("LiteRtGetSignature" + word + "TensorByIndex").c_str(), side->Tensor);
  }
  library.Need("LiteRtCreateEnvironment", api.CreateEnvironment);
  library.Need("LiteRtCreateModelFromFile", api.CreateModelFromFile);
  library.Need("LiteRtGetNumModelSignatures", api.GetNumModelSignatures);
  library.Need("LiteRtGetModelSignature", api.GetModelSignature);
  library.Need("LiteRtGetSignatureSubgraph", api.GetSignatureSubgraph);
  library.Need("LiteRtGetModelSubgraph", api.GetModelSubgraph);
  library.Need("LiteRtGetSubgraphInput", api.GetSubgraphInput);
  library.Need("LiteRtGetRankedTensorType", api.GetRankedTensorType);
  library.Need("LiteRtCreateOptions", api.CreateOptions);
  library.Need("LiteRtSetOptionsHardwareAccelerators", api.SetOptionsHardwareAccelerators);
  library.Need("LiteRtCreateOpaqueOptions", api.CreateOpaqueOptions);
  library.Need("LiteRtAddOpaqueOptions", api.AddOpaqueOptions);
  library.Need("LiteRtCreateCompiledModel", api.CreateCompiledModel);
  library.Need("LiteRtDestroyCompiledModel", api.DestroyCompiledModel);
  library.Need("LiteRtCompiledModelResizeInputTensorNonStrict",
               api.CompiledModelResizeInputTensorNonStrict);
  library.Need("LiteRtGetCompiledModelOutputTensorLayouts",
               api.GetCompiledModelOutputTensorLayouts);
  library.Need("LiteRtCreateManagedTensorBufferFromRequirements",
               api.CreateManagedTensorBufferFromRequirements);
  library.Need("LiteRtGetTensorBufferSize", api.GetTensorBufferSize);
  library.Need("LiteRtLockTensorBuffer", api.LockTensorBuffer);
  library.Need("LiteRtUnlockTensorBuffer", api.UnlockTensorBuffer);
  library.Need("LiteRtDestroyTensorBuffer", api.DestroyTensorBuffer);
  library.Need("LiteRtRunCompiledModel", api.RunCompiledModel);
  library.Need("LiteRtCompiledModelGetProfiler", api.CompiledModelGetProfiler);
  library.Need("LiteRtStartProfiler", api.StartProfiler);
  library.Need("LiteRtStopProfiler", api.StopProfiler);
  library.Need("LiteRtGetNumProfilerEvents", api.GetNumProfilerEvents);
  library.Need("LiteRtGetProfilerEvents", api.GetProfilerEvents);
  library.Need("LiteRtCreateModelFromBuffer", api.CreateModelFromBuffer);
  library.Need("LiteRtGetTensorIndex", api.GetTensorIndex);
  library.Need("LiteRtGetCompiledModelInputBufferRequirements",
               api.GetCompiledModelInputBufferRequirements);
  library.Need("LiteRtCreateTensorBufferFromHostMemory", api.CreateTensorBufferFromHostMemory);
  library.Need("LiteRtCreateAccelerator", api.CreateAccelerator);
  library.Need("LiteRtSetAcceleratorGetName", api.SetAcceleratorGetName);
  library.Need("LiteRtSetAcceleratorGetHardwareSupport", api.SetAcceleratorGetHardwareSupport);
  library.Need("LiteRtSetDelegateFunction", api.SetDelegateFunction);
  library.Need("LiteRtWrapDelegate", api.WrapDelegate);
  library.Need("LiteRtRegisterAccelerator", api.RegisterAccelerator);
  // Before this function came, several of the others took other arguments.
  void (*of_recent_versions)() = nullptr;
  library.Need("LiteRtCreateModelFromFd", of_recent_versions);
  if (library.missing().empty()) {
    StopMemoryReadings(reinterpret_cast<const void*>(api.RunCompiledModel));
    return api;
  }
  return Error{"'" + path + "' is no LiteRT that opline can drive: it lacks " + library.missing(),
               "pip install --upgrade ai-edge-litert", Fault::kRuntime};
}

}  // namespace opline::litert
