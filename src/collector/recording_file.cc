#include "collector/recording_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <random>

namespace opline {
namespace {

namespace fs = std::filesystem;

Error CannotWrite(const fs::path& path, const std::string& cause) {
  return {fmt::format("cannot write '{}': {}", path.string(), cause),
          "give -o a file in a directory that exists and is writable"};
}

std::string PathOf(const UniqueFd& fd) { return fmt::format("/proc/self/fd/{}", fd.get()); }

}  // namespace

Result<RecordingFile> RecordingFile::Create(const std::optional<std::string>& path) {
  RecordingFile file;
  if (!path || *path == "/dev/null") {
    OPLINE_LET(directory, TempDir::Create());
    std::string name = directory.path() / "XXXXXX";
    file.fd_ = UniqueFd(mkostemp(name.data(), O_CLOEXEC));
    if (!file.fd_) return CannotWrite(name, ErrnoText(errno));
    return file;
  }
  std::error_code error;
  file.path_ = fs::weakly_canonical(fs::absolute(*path, error),
                                    error);  // A symbolic link is written through.
  if (error) return CannotWrite(*path, error.message());
  if (file.path_.empty() || (file.would_replace() && !fs::is_regular_file(file.path_, error))) {
    return CannotWrite(*path, "it is not a regular file");
  }
  if (file.would_replace() && access(file.path_.c_str(), W_OK) != 0) {
    return CannotWrite(*path, ErrnoText(errno));
  }
  // Without a name, nothing is left behind by a kill. Some file systems, such as NFS, need one.
  file.fd_ = UniqueFd(open(file.path_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (file.fd_ && fs::exists(PathOf(file.fd_), error)) return file;
  std::string name = file.path_.parent_path() / ".opline-XXXXXX";
  file.fd_ = UniqueFd(mkostemp(name.data(), O_CLOEXEC));
  if (!file.fd_) return CannotWrite(*path, ErrnoText(errno));
  file.temporary_ = name;
  return file;
}

RecordingFile::RecordingFile(RecordingFile&& other) noexcept
    : fd_(std::move(other.fd_)),
      path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      kept_(std::exchange(other.kept_, false)) {}

RecordingFile::~RecordingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
  if (!kept_) return;
  // Private while it was written, it now becomes a file like any other of the user's.
  const mode_t mask = umask(0);
  umask(mask);
  fchmod(fd_.get(), 0666 & ~mask);
}

bool RecordingFile::would_replace() const {
  std::error_code ignored;
  return !kept_ && fs::exists(path_, ignored);
}

Status RecordingFile::Keep() {
  if (kept_ || path_.empty()) return {};
  if (temporary_.empty()) {
    const std::string name =
        path_.parent_path() / fmt::format(".opline-{:08x}", std::random_device()());
    if (linkat(AT_FDCWD, PathOf(fd_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
      return CannotWrite(path_, ErrnoText(errno));
    temporary_ = name;
  }
  // On failure it stays under its temporary name, rather than be lost.
  const std::string temporary = std::exchange(temporary_, {});
  if (rename(temporary.c_str(), path_.c_str()) != 0) {
    return Error{CannotWrite(path_, ErrnoText(errno)).what, "the recording is in " + temporary};
  }
  kept_ = true;
  return {};
}

ByteStream RecordingFile::ReadBack() const {
  lseek(fd_.get(), 0, SEEK_SET);
  return ByteStream::FromFd(UniqueFd(fcntl(fd_.get(), F_DUPFD_CLOEXEC, 0)));
}

}  // namespace opline
