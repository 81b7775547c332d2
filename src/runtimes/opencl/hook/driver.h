#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>

namespace opline::opencl {

// What lies behind us: the next layer, or the loader's own functions.
inline cl_icd_dispatch g_driver{};

}  // namespace opline::opencl
