// Compiles only if our copies of Arm NN's structs agree with the headers of this version.
#include <armnn/ArmNN.hpp>
#include <cstddef>

#include "runtimes/armnn/abi/owned.h"
#include "runtimes/armnn/abi/structs.h"

namespace ours = opline::armnn;
using Theirs = armnn::IRuntime::CreationOptions;
using TheirProfiling = Theirs::ExternalProfilingOptions;

#if ARMNN_MAJOR_VERSION == 22
using Options = ours::RuntimeOptions22;
constexpr std::size_t kInfoBytes = ours::kTensorInfoBytes22;
#else
using Options = ours::RuntimeOptions33;
constexpr std::size_t kInfoBytes = ours::kTensorInfoBytes33;
static_assert(offsetof(Options, allocators) == offsetof(Theirs, m_CustomAllocatorMap));
#endif

static_assert(sizeof(Options) == sizeof(Theirs));
static_assert(offsetof(Options, backends_path) == offsetof(Theirs, m_DynamicBackendsPath));
static_assert(offsetof(Options, profiling) == offsetof(Theirs, m_ProfilingOptions));
static_assert(offsetof(Options, backend_options) == offsetof(Theirs, m_BackendOptions));
static_assert(offsetof(ours::ProfilingOptions, period_us) ==
              offsetof(TheirProfiling, m_CapturePeriod));
static_assert(offsetof(ours::ProfilingOptions, file_format) ==
              offsetof(TheirProfiling, m_FileFormat));
static_assert(sizeof(armnn::TensorInfo) == kInfoBytes && sizeof(ours::TensorInfo) >= kInfoBytes);
static_assert(sizeof(armnn::InputTensors::value_type) == 16 + kInfoBytes);
static_assert(sizeof(armnn::BackendId) == sizeof(std::string));
static_assert(sizeof(armnn::INetworkPtr) == sizeof(ours::Owned));
