#include "recorder/guarded_fd.h"

#include <sys/stat.h>

namespace opline::recorder {
namespace {

std::pair<dev_t, ino_t> Identity(int fd) {
  struct stat info {};
  fstat(fd, &info);
  return {info.st_dev, info.st_ino};
}

}  // namespace

GuardedFd::GuardedFd(UniqueFd fd) : fd_(std::move(fd)), identity_(Identity(fd_.get())) {}

bool GuardedFd::still_ours() const { return fd_ && Identity(fd_.get()) == identity_; }

void GuardedFd::Close() {
  if (!still_ours()) fd_.Release();
  fd_ = UniqueFd();
}

}  // namespace opline::recorder
