#pragma once

#include "kit/hook/library.h"

namespace opline::hooks::pools {

// GNU's runtime, and LLVM's and Intel's.
void AttachOpenMp(const Library& library);
void AttachPthreadpool(const Library& library);
// cv::parallel_for_, whichever library is behind it.
void AttachOpenCv(const Library& library);

}  // namespace opline::hooks::pools
