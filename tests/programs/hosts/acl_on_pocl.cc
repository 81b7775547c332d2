// Linked into a program, this lets Compute Library use PoCL, which lacks non-uniform work-groups.
#include <dlfcn.h>

#include <cstddef>

namespace cl {
class Device;
}  // namespace cl

namespace arm_compute {
bool get_cl_non_uniform_work_group_supported(const cl::Device& /*device*/) { return true; }
}  // namespace arm_compute

// Leaves the size of a work-group to the driver, unless it divides the whole.
extern "C" int clEnqueueNDRangeKernel(void* queue, void* kernel, unsigned rank,
                                      const std::size_t* offset, const std::size_t* global,
                                      const std::size_t* local, unsigned waits, void* events,
                                      void* event) {
  bool divides = local != nullptr;
  for (unsigned axis = 0; divides && axis < rank; ++axis)
    divides = local[axis] > 0 && global[axis] % local[axis] == 0;
  static const auto kNext = reinterpret_cast<decltype(&clEnqueueNDRangeKernel)>(
      dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel"));
  return kNext(queue, kernel, rank, offset, global, divides ? local : nullptr, waits, events,
               event);
}
