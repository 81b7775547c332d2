#pragma once

#include <cupti.h>

// The newest form of each record in these headers.
#if CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel13;
using Copy = CUpti_ActivityMemcpy7;
using PeerCopy = CUpti_ActivityMemcpyPtoP5;
using Set = CUpti_ActivityMemset5;
using Device = CUpti_ActivityDevice6;
#else
using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy5;
using PeerCopy = CUpti_ActivityMemcpyPtoP4;
using Set = CUpti_ActivityMemset4;
using Device = CUpti_ActivityDevice4;
#endif
