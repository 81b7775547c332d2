#pragma once

#include "kit/hook/redirect.h"
#include "runtimes/executorch/hook/model.h"

// Describes each method as the runtime loads it.
namespace opline::executorch {

inline constexpr const char* kInitMethod = "_ZN10executorch7runtime6Method4initE*";
inline constexpr const char* kCompilePartition =
    "_ZN10executorch8backends7xnnpack8delegate11XNNCompiler12compileModelEPKvm*";

void RedirectLoading(hook::Redirects& redirects, Core* core);
void RedirectPartitionLoading(hook::Redirects& redirects);

// Null if it could not be described.
HookedModel* ModelOfMethod(const void* method);

}  // namespace opline::executorch
