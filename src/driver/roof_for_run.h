#pragma once

#include "driver/context.h"
#include "profile/roof.h"

namespace opline {

// The cached roof, unless there is none or a layer of the recording was faster than it allows. Then
// it is measured, which takes about a second.
Result<Roof> RoofForRun(int threads, ByteStream& recording, const DriverContext& context);

}  // namespace opline
