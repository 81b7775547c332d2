#include "recorder/guarded_fd.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace opline::recorder {
namespace {

std::pair<dev_t, ino_t> Identity(int fd) {
  struct stat info {};
  fstat(fd, &info);
  return {info.st_dev, info.st_ino};
}

// A program that has closed one would print into ours, or expect the number for its next file.
UniqueFd AboveStandardStreams(UniqueFd fd) {
  if (!fd || fd.get() > STDERR_FILENO) return fd;
  return UniqueFd(fcntl(fd.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

}  // namespace

GuardedFd::GuardedFd(UniqueFd fd)
    : fd_(AboveStandardStreams(std::move(fd))), identity_(Identity(fd_.get())) {}

bool GuardedFd::still_ours() const { return fd_ && Identity(fd_.get()) == identity_; }

void GuardedFd::Close() {
  if (!still_ours()) fd_.Release();
  fd_ = UniqueFd();
}

}  // namespace opline::recorder
