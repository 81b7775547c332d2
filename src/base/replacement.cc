#include "base/replacement.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/units.h"

namespace opline {
namespace {

constexpr mode_t kModeBits = 0777;

std::string ProcPath(const UniqueFd& fd) { return "/proc/self/fd/" + std::to_string(fd.get()); }

std::string HiddenNameBeside(const std::filesystem::path& path) {
  return path.parent_path() /
         (".opline-" + std::to_string(getpid()) + "-" + std::to_string(MonotonicNow().count()));
}

}  // namespace

Result<Replacement> Replacement::Create(const std::filesystem::path& path) {
  Replacement file;
  file.path_ = path;
  // Without a name, nothing is left behind by a kill. Some file systems, such as NFS, need one.
  file.fd_ = UniqueFd(open(path.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (!file.fd_ || access(ProcPath(file.fd_).c_str(), F_OK) != 0) {
    const std::string name = HiddenNameBeside(path);
    file.fd_ = UniqueFd(open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
    if (!file.fd_) return Error{ErrnoText(errno)};
    file.temporary_ = name;
  }
  struct stat info {};
  fstat(file.fd(), &info);
  file.mode_ = info.st_mode & kModeBits;
  fchmod(file.fd(), 0600);
  return file;
}

Replacement::Replacement(Replacement&& other) noexcept
    : fd_(std::move(other.fd_)),
      path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      stranded_at_(std::move(other.stranded_at_)),
      mode_(other.mode_) {}

Replacement::~Replacement() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

Status Replacement::GiveTemporaryName() {
  if (!temporary_.empty()) return {};
  const std::string name = HiddenNameBeside(path_);
  if (linkat(AT_FDCWD, ProcPath(fd_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
    return Error{ErrnoText(errno)};
  temporary_ = name;
  return {};
}

Status Replacement::Replace() {
  if (struct stat old{}; stat(path_.c_str(), &old) == 0) {
    mode_ = old.st_mode & kModeBits;
    // If its group cannot be kept, ours must not get that group's rights.
    if (fchown(fd(), old.st_uid, old.st_gid) != 0 && fchown(fd(), -1, old.st_gid) != 0)
      mode_ &= ~S_IRWXG;
  }
  OPLINE_TRY(GiveTemporaryName());
  const std::string temporary = std::exchange(temporary_, {});
  if (rename(temporary.c_str(), path_.c_str()) == 0) return {};
  stranded_at_ = temporary;
  return Error{ErrnoText(errno)};
}

Result<std::filesystem::path> Replacement::TakeFreeName() {
  OPLINE_TRY(GiveTemporaryName());
  const std::string temporary = std::exchange(temporary_, {});
  for (int number = 1;; ++number) {
    std::filesystem::path name = path_;
    if (number > 1)
      name.replace_filename(path_.stem().string() + "-" + std::to_string(number) +
                            path_.extension().string());
    // The empty file claims the name, on any file system and against any other process.
    const UniqueFd claim(open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
    if (!claim && errno == EEXIST) continue;
    if (claim && rename(temporary.c_str(), name.c_str()) == 0) return name;
    stranded_at_ = temporary;
    return Error{ErrnoText(errno)};
  }
}

void Replacement::Publish() const { fchmod(fd(), mode_); }

}  // namespace opline
