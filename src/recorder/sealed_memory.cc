#include "recorder/sealed_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace opline::recorder {

std::size_t LargestSealedMemory() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

Result<UniqueFd> CreateSealedMemory(const char* name, std::size_t size) {
  // Passing the limit would kill the host with SIGXFSZ.
  if (size > LargestSealedMemory())
    return Error{"the limit on file size (ulimit -f) is under the " + std::to_string(size >> 10) +
                 " kB of shared memory that it needs (see OPLINE_RING_EVENTS)"};
  UniqueFd fd(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd || fchmod(fd.get(), 0600) != 0 ||
      TEMP_FAILURE_RETRY(fallocate(fd.get(), 0, 0, static_cast<off_t>(size))) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    return Error{"cannot allocate shared memory: " + ErrnoText(errno)};
  }
  return fd;
}

Result<std::size_t> SizeOfSealedMemory(int fd) {
  // The kernel drops a descriptor that its receiver has no room for.
  if (fd < 0) return Error{"opline ran out of descriptors; raise ulimit -n"};
  struct stat info {};
  const int seals = fcntl(fd, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(fd, &info) != 0)
    return Error{kForeignLibrary};
  return static_cast<std::size_t>(info.st_size);
}

}  // namespace opline::recorder
