#include "runtimes/opencl/hook/memory.h"

#include <opline/opline.h>

#include <unordered_map>

#include "kit/hook/lock.h"

namespace opline::opencl {
namespace {

struct Object {
  std::size_t references;
  cl_mem owner;  // Of its memory, if it is a view.
};
struct Objects : std::unordered_map<cl_mem, Object> {};

template <typename T>
T Ask(cl_mem object, cl_mem_info what) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the answer may be a handle.
  g_driver.clGetMemObjectInfo(object, what, sizeof(T), &value, nullptr);
  return value;
}

const char* Label(cl_mem object) {
  if ((Ask<cl_mem_flags>(object, CL_MEM_FLAGS) & CL_MEM_USE_HOST_PTR) != 0)
    return "OpenCL views of host memory";
  return Ask<cl_mem_object_type>(object, CL_MEM_TYPE) == CL_MEM_OBJECT_BUFFER ? "OpenCL buffers"
                                                                              : "OpenCL images";
}

void AddReference(Objects& objects, cl_mem object) {
  if (const auto found = objects.find(object); found != objects.end()) ++found->second.references;
}

}  // namespace

void NoteCreated(cl_mem object) {
  if (object == nullptr) return;
  auto* const owner = Ask<cl_mem>(object, CL_MEM_ASSOCIATED_MEMOBJECT);
  if (owner == nullptr)
    opline_allocated(object, Ask<size_t>(object, CL_MEM_SIZE), opline_name(Label(object)));
  const hook::Shared<Objects> objects;
  (*objects)[object] = {1, owner};
  AddReference(*objects, owner);
}

cl_int RetainMemory(cl_mem object) {
  AddReference(*hook::Shared<Objects>(), object);
  return g_driver.clRetainMemObject(object);
}

cl_int ReleaseMemory(cl_mem object) {
  {
    const hook::Shared<Objects> objects;
    for (auto entry = objects->find(object);
         entry != objects->end() && --entry->second.references == 0;) {
      cl_mem owner = entry->second.owner;
      if (owner == nullptr) opline_released(entry->first);
      objects->erase(entry);
      entry = objects->find(owner);
    }
  }
  return g_driver.clReleaseMemObject(object);
}

void* AllocateShared(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  void* address = g_driver.clSVMAlloc(context, flags, size, alignment);
  if (address != nullptr) opline_allocated(address, size, opline_name("OpenCL shared memory"));
  return address;
}

void FreeShared(cl_context context, void* address) {
  opline_released(address);
  g_driver.clSVMFree(context, address);
}

}  // namespace opline::opencl
