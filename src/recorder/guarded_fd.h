#pragma once

#include <sys/types.h>

#include <utility>

#include "base/files.h"

namespace opline::recorder {

// A descriptor in someone else's process. A program that closes all descriptors may have opened
// something else under the same number.
class GuardedFd {
 public:
  explicit GuardedFd(UniqueFd fd);
  ~GuardedFd() { Close(); }

  int get() const { return fd_.get(); }
  bool still_ours() const;
  void Close();

 private:
  UniqueFd fd_;
  std::pair<dev_t, ino_t> identity_;
};

}  // namespace opline::recorder
