// The two ways into a program: as a layer of its OpenCL loader, or in front of the loader.
#include <atomic>
#include <cstring>

#include "kit/hook/module.h"
#include "kit/hook/redirect.h"
#include "runtimes/opencl/hook/calls.h"
#include "runtimes/opencl/hook/queues.h"

namespace opline::opencl {
namespace {

using Table = cl_icd_dispatch;

constinit std::atomic<bool> g_is_layer = false;

cl_int EnqueueKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t* offset, const size_t* global, const size_t* local, cl_uint waits,
                     const cl_event* wait_list, cl_event* event) {
  Command command(queue, KernelName(kernel), event);
  const cl_int status = g_driver.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global,
                                                        local, waits, wait_list, command.event());
  if (status == CL_SUCCESS) command.SetSize(dimensions, global, local);
  command.Enqueued(status == CL_SUCCESS);
  return status;
}

cl_int EnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint waits,
                   const cl_event* wait_list, cl_event* event) {
  constexpr size_t kOne = 1;
  Command command(queue, KernelName(kernel), event);
  command.SetSize(1, &kOne, &kOne);
  const cl_int status = g_driver.clEnqueueTask(queue, kernel, waits, wait_list, command.event());
  command.Enqueued(status == CL_SUCCESS);
  return status;
}

// A program that polls may never wait.
cl_int GetEventInfo(cl_event event, cl_event_info what, size_t size, void* value,
                    size_t* size_out) {
  const cl_int status = g_driver.clGetEventInfo(event, what, size, value, size_out);
  if (status == CL_SUCCESS && what == CL_EVENT_COMMAND_EXECUTION_STATUS && value != nullptr &&
      *static_cast<cl_int*>(value) == CL_COMPLETE)
    ReportFinished();
  return status;
}

cl_int CreateKernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* count_out) {
  cl_uint count = 0;
  if (count_out == nullptr) count_out = &count;
  const cl_int status = g_driver.clCreateKernelsInProgram(program, room, kernels, count_out);
  if (status == CL_SUCCESS && kernels != nullptr)
    std::for_each_n(kernels, *count_out, ForgetKernelName);
  return status;
}

cl_int EnqueueFreeShared(cl_command_queue queue, cl_uint count, void** addresses,
                         void (*free)(cl_command_queue, cl_uint, void**, void*), void* user,
                         cl_uint waits, const cl_event* wait_list, cl_event* event) {
  // A callback frees them itself, with clSVMFree.
  if (free == nullptr && addresses != nullptr) std::for_each_n(addresses, count, opline_released);
  return g_driver.clEnqueueSVMFree(queue, count, addresses, free, user, waits, wait_list, event);
}

// Gives a wrapper the exact parameters of the function that it stands for.
template <typename Wrapper, typename Function>
struct Typed;

template <typename Wrapper, typename R, typename... Arguments>
struct Typed<Wrapper, R (*)(Arguments...)> {
  static R InLayer(Arguments... arguments) { return Wrapper::Call(arguments...); }
  static R InFront(hook::Next<R(Arguments...)> next, Arguments... arguments) {
    return g_is_layer.load(std::memory_order_relaxed) ? next(arguments...) : InLayer(arguments...);
  }
};

// Calls `visit(name, member, wrapper)`. Those without a wrapper are functions that we only call.
void ForEachFunction(const auto& visit, const auto& visit_unwrapped) {
  // NOLINTBEGIN(bugprone-macro-parentheses): they name members and types.
#define WRAP(name, ...) visit(#name, &Table::name, Typed<__VA_ARGS__, decltype(Table::name)>())
#define TRANSFER(name, text, ...) \
  WRAP(name, Transfer<&Table::name, #name, text, Positions{__VA_ARGS__}>)
#define BUILD(name) WRAP(name, Build<&Table::name, #name, #name " (call only)">)
#define CREATE(name, note) WRAP(name, Create<&Table::name, note>)
#define USE(name) visit_unwrapped(#name, &Table::name)
  // NOLINTEND(bugprone-macro-parentheses)
  USE(clGetDeviceInfo), USE(clGetKernelInfo), USE(clGetMemObjectInfo);
  USE(clReleaseEvent), USE(clRetainEvent);

  WRAP(clCreateCommandQueue, Plain<CreateQueue>);
  WRAP(clCreateCommandQueueWithProperties, Plain<CreateQueueWithProperties>);
  WRAP(clGetCommandQueueInfo, Plain<GetQueueInfo>);
  WRAP(clGetEventInfo, Plain<GetEventInfo>);
  WRAP(clGetEventProfilingInfo, Plain<GetEventProfilingInfo>);
  WRAP(clReleaseCommandQueue, Release<&Table::clReleaseCommandQueue>);
  WRAP(clReleaseContext, Release<&Table::clReleaseContext>);
  WRAP(clFinish, Blocking<&Table::clFinish, "clFinish">);
  WRAP(clWaitForEvents, Blocking<&Table::clWaitForEvents, "clWaitForEvents">);

  BUILD(clBuildProgram), BUILD(clCompileProgram), BUILD(clLinkProgram);
  CREATE(clCreateKernel, ForgetKernelName), CREATE(clCloneKernel, ForgetKernelName);
  WRAP(clCreateKernelsInProgram, Plain<CreateKernels>);
  WRAP(clEnqueueNDRangeKernel, Plain<EnqueueKernel>);
  WRAP(clEnqueueTask, Plain<EnqueueTask>);

  TRANSFER(clEnqueueNativeKernel, "(native kernel)");
  TRANSFER(clEnqueueReadBuffer, "(read buffer)", .blocking = 2, .size = 4);
  TRANSFER(clEnqueueWriteBuffer, "(write buffer)", .blocking = 2, .size = 4);
  TRANSFER(clEnqueueCopyBuffer, "(copy buffer)", .size = 5);
  TRANSFER(clEnqueueFillBuffer, "(fill buffer)", .size = 5);
  TRANSFER(clEnqueueReadBufferRect, "(read buffer)", .blocking = 2, .size = 5);
  TRANSFER(clEnqueueWriteBufferRect, "(write buffer)", .blocking = 2, .size = 5);
  TRANSFER(clEnqueueCopyBufferRect, "(copy buffer)", .size = 5);
  TRANSFER(clEnqueueMapBuffer, "(map buffer)", .blocking = 2, .size = 5);
  TRANSFER(clEnqueueReadImage, "(read image)", .blocking = 2);
  TRANSFER(clEnqueueWriteImage, "(write image)", .blocking = 2);
  TRANSFER(clEnqueueCopyImage, "(copy image)");
  TRANSFER(clEnqueueFillImage, "(fill image)");
  TRANSFER(clEnqueueCopyImageToBuffer, "(copy image to buffer)");
  TRANSFER(clEnqueueCopyBufferToImage, "(copy buffer to image)");
  TRANSFER(clEnqueueMapImage, "(map image)", .blocking = 2);
  TRANSFER(clEnqueueUnmapMemObject, "(unmap)");
  TRANSFER(clEnqueueMigrateMemObjects, "(migrate)");
  TRANSFER(clEnqueueSVMMemcpy, "(copy shared)", .blocking = 1, .size = 4);
  TRANSFER(clEnqueueSVMMemFill, "(fill shared)", .size = 4);
  TRANSFER(clEnqueueSVMMap, "(map shared)", .blocking = 1, .size = 4);
  TRANSFER(clEnqueueSVMUnmap, "(unmap)");
  TRANSFER(clEnqueueSVMMigrateMem, "(migrate)");

  CREATE(clCreateBuffer, NoteCreated), CREATE(clCreateBufferWithProperties, NoteCreated);
  CREATE(clCreateImage, NoteCreated), CREATE(clCreateImageWithProperties, NoteCreated);
  CREATE(clCreateImage2D, NoteCreated), CREATE(clCreateImage3D, NoteCreated);
  CREATE(clCreateSubBuffer, NoteCreated);
  WRAP(clRetainMemObject, Plain<RetainMemory>);
  WRAP(clReleaseMemObject, Plain<ReleaseMemory>);
  WRAP(clSVMAlloc, Plain<AllocateShared>);
  WRAP(clSVMFree, Plain<FreeShared>);
  WRAP(clEnqueueSVMFree, Plain<EnqueueFreeShared>);
}

const Table* BecomeLayer(cl_uint entries, const Table* behind) {
  static Table layer{};
  // With two loaders in a process, the first one's functions serve the objects of both.
  if (!g_is_layer.exchange(true)) {
    g_driver = {};
    std::memcpy(&g_driver, behind, std::min(entries * sizeof(void*), sizeof(Table)));
  }
  ForEachFunction(
      [](const char*, auto member, auto typed) {
        if (g_driver.*member != nullptr) layer.*member = typed.InLayer;
      },
      [](const char*, auto) {});
  return &layer;
}

// For a loader that has no layers. The first such library is the loader, and any other is a driver
// behind it.
void AttachToLoader(const hook::Library& library) {
  static constinit const void* hooked = nullptr;
  if (g_is_layer || !hook::OffersUnhooked(library, "clEnqueueNDRangeKernel")) return;
  const std::optional<hook::Library> earlier = hook::Library::At(hooked);
  if (earlier && earlier->Find("clEnqueueNDRangeKernel") != nullptr && !library.Holds(hooked))
    return;
  hooked = library.Find("clEnqueueNDRangeKernel");
  const auto find = [&](const char* name, auto member) {
    g_driver.*member =
        reinterpret_cast<std::decay_t<decltype(g_driver.*member)>>(library.Find(name));
  };
  hook::Redirects redirects(library);
  ForEachFunction(
      [&](const char* name, auto member, auto typed) {
        find(name, member);
        redirects.Add<&decltype(typed)::InFront, 2>(name);
      },
      find);
}

}  // namespace
}  // namespace opline::opencl

void opline::hook::Attach(const Library& library) { opencl::AttachToLoader(library); }

[[gnu::visibility("default")]] cl_int clGetLayerInfo(cl_layer_info what, size_t size, void* value,
                                                     size_t* size_out) {
  constexpr cl_layer_api_version kVersion = CL_LAYER_API_VERSION_100;
  if (what != CL_LAYER_API_VERSION || (value != nullptr && size < sizeof(kVersion)))
    return CL_INVALID_VALUE;
  if (value != nullptr) std::memcpy(value, &kVersion, sizeof(kVersion));
  if (size_out != nullptr) *size_out = sizeof(kVersion);
  return CL_SUCCESS;
}

[[gnu::visibility("default")]] cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* behind,
                                                  cl_uint* entries_out,
                                                  const cl_icd_dispatch** layer) {
  if (behind == nullptr || entries_out == nullptr || layer == nullptr) return CL_INVALID_VALUE;
  opline::hook::KeepLoaded(__builtin_return_address(0));
  *layer = opline::opencl::BecomeLayer(entries, behind);
  *entries_out = sizeof(cl_icd_dispatch) / sizeof(void*);
  return CL_SUCCESS;
}
