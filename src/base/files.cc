#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace opline {

UniqueFd::~UniqueFd() {
  if (fd_ >= 0) close(fd_);
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

Result<TempDir> TempDir::Create() {
  const char* base = std::getenv("TMPDIR");
  const std::string parent = base != nullptr && *base != '\0' ? base : "/tmp";
  std::string path = parent + "/opline-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    return Error{"cannot create a directory in '" + parent + "': " + ErrnoText(errno),
                 "set TMPDIR to a writable directory"};
  }
  return TempDir(std::filesystem::absolute(path));
}

TempDir::~TempDir() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

std::string ErrnoText(int number) { return std::generic_category().message(number); }

Result<UniqueFd> OpenForReading(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info {};
  if (!fd || fstat(fd.get(), &info) != 0) {
    return Error{"cannot open '" + path + "': " + ErrnoText(errno),
                 errno == EACCES ? "check the file's permissions" : "check the path"};
  }
  if (S_ISDIR(info.st_mode)) return Error{"'" + path + "' is a directory", "name a file in it"};
  return fd;
}

Result<Mapping> MapFile(const std::string& path) {
  OPLINE_LET(fd, OpenForReading(path));
  struct stat info {};
  if (fstat(fd.get(), &info) != 0 || !S_ISREG(info.st_mode)) {
    return Error{"'" + path + "' is not a regular file", "save it to a file first"};
  }
  const auto size = static_cast<std::size_t>(info.st_size);
  if (size == 0) return Mapping();
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd.get(), 0);
  if (data == MAP_FAILED) {
    return Error{"cannot map '" + path + "': " + ErrnoText(errno), "copy it to a local disk"};
  }
  return Mapping(data, size);
}

Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) return Error{ErrnoText(errno)};
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

}  // namespace opline
