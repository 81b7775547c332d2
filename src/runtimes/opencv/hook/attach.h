#pragma once

#include "kit/hook/library.h"

namespace opline::opencv {

void AttachDnn(const hook::Library& library);
// cv::parallel_for_, whichever library is behind it.
void AttachParallelFor(const hook::Library& library);
void AttachWheel(const hook::Library& library);

}  // namespace opline::opencv
