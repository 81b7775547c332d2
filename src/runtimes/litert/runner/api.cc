#include "runtimes/litert/runner/api.h"

#include "kit/runner/shared_library.h"

namespace opline::litert {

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
  if (library.missing().empty()) return api;
  return Error{"'" + path + "' is no LiteRT that opline can drive: it lacks " + library.missing(),
               "pip install --upgrade ai-edge-litert", Fault::kRuntime};
}

}  // namespace opline::litert
