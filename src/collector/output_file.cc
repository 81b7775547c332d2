#include "collector/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/strings.h"
#include "format/reader.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

Error CannotWrite(const std::string& name, const std::string& cause) {
  return {fmt::format("cannot write '{}': {}", name, cause),
          "give -o a file in a directory that exists and is writable"};
}

bool AreOneFile(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool NamesDescriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path.parent_path(), "/proc/self/fd", ignored);
}

// For /dev/stdout, /dev/fd/3 and links to such. Opened anew, a log would be written over.
std::optional<int> DescriptorNamed(const fs::path& name) {
  const fs::path path = FollowLinks(name);
  return NamesDescriptor(path) ? ParseNumber<int>(path.filename().string()) : std::nullopt;
}

Status CheckIsNoInput(const std::string& name, const std::vector<std::string>& inputs) {
  struct stat output {};
  if (stat(name.c_str(), &output) != 0 || !S_ISREG(output.st_mode)) return {};
  for (const std::string& input : inputs) {
    if (struct stat info{}; stat(input.c_str(), &info) != 0 || !AreOneFile(info, output)) continue;
    return Error{fmt::format("-o names '{}', which is one of the inputs", name),
                 "give the output a name of its own"};
  }
  return {};
}

Result<UniqueFd> CreateSpool() {
  OPLINE_LET(directory, TempDir::Create());
  std::string name = directory.path() / "XXXXXX";
  UniqueFd fd(mkostemp(name.data(), O_CLOEXEC));
  if (!fd) return CannotWrite(name, ErrnoText(errno));
  return fd;
}

}  // namespace

fs::path FollowLinks(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  path = fs::absolute(path, error);
  for (int links = 0; links < kMostLinks && !NamesDescriptor(path); ++links) {
    const fs::path target = fs::read_symlink(path, error);
    if (error) break;
    path = path.parent_path() / target;
  }
  return path;
}

Result<OutputFile> OutputFile::Create(const std::optional<std::string>& path, Replaces replaces,
                                      const std::vector<std::string>& inputs) {
  OutputFile file;
  file.name_ = path.value_or("");
  file.replaces_ = replaces;
  if (path && replaces != Replaces::kNothing) {
    OPLINE_TRY(CheckIsNoInput(*path, inputs));
    std::error_code ignored;
    const std::optional<int> descriptor = DescriptorNamed(*path);
    if (descriptor || fs::is_fifo(*path, ignored) || fs::is_character_file(*path, ignored)) {
      file.stream_ = UniqueFd(descriptor ? fcntl(*descriptor, F_DUPFD_CLOEXEC, 0)
                                         : open(path->c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
      if (!file.stream_) return CannotWrite(*path, ErrnoText(errno));
      if ((fcntl(file.stream_.get(), F_GETFL) & O_ACCMODE) == O_RDONLY)
        return CannotWrite(*path, "it is not open for writing");
    }
  }
  if (path && !file.stream_) {
    OPLINE_TRY(file.OpenFile());
  } else if (!path || replaces != Replaces::kAnyFile) {
    if (isatty(file.stream_.get()) == 1)
      return Error{"a recording is not for a terminal", "give -o a file"};
    if (file.goes_to(STDERR_FILENO))
      return Error{fmt::format("-o names '{}', where standard error goes too", file.name_),
                   "send standard error elsewhere, or give -o a file"};
    OPLINE_LET(spool, CreateSpool());
    file.spool_ = std::move(spool);
  }
  return file;
}

Status OutputFile::OpenFile() {
  std::error_code error;
  path_ = fs::absolute(name_, error);
  if (replaces_ != Replaces::kNothing) {
    path_ = fs::weakly_canonical(FollowLinks(path_), error);
    if (error) return CannotWrite(name_, error.message());
    const bool exists = fs::exists(path_, error);
    if (path_.empty() || (exists && !fs::is_regular_file(path_, error)))
      return CannotWrite(name_, "it is not a regular file");
    if (exists && access(path_.c_str(), W_OK) != 0) return CannotWrite(name_, ErrnoText(errno));
  }
  if (replaces_ == Replaces::kRecordings) {
    if (!format::MayBeReplaced(path_))
      return Error{
          fmt::format("-o names '{}', which is there already and is not a recording", name_),
          "choose another name, such as run.opline, or remove that file first"};
    if (!CheckIsNoInput(name_, {"/dev/stdout", "/dev/stderr"}))
      return Error{fmt::format("-o names '{}', where the printed output goes too", name_),
                   "give the recording a name of its own"};
  }
  Result<Replacement> file = Replacement::Create(path_);
  if (!file) return CannotWrite(name_, file.error().what);
  file_.emplace(std::move(*file));
  return {};
}

int OutputFile::fd() const {
  if (file_) return file_->fd();
  return spool_ ? spool_.get() : stream_.get();
}

bool OutputFile::would_replace() const {
  std::error_code error;
  return file_ && !is_kept_ && replaces_ != Replaces::kNothing && fs::file_size(path_, error) > 0 &&
         !error;
}

bool OutputFile::goes_to(int fd) const {
  struct stat ours {};
  struct stat theirs {};
  return fstat(stream_.get(), &ours) == 0 && fstat(fd, &theirs) == 0 && AreOneFile(ours, theirs) &&
         !S_ISCHR(ours.st_mode);
}

Status OutputFile::Keep(Replaces replaces) {
  if (is_kept_) return {};
  // The program may have put a file of its own there meanwhile.
  if (replaces == Replaces::kRecordings && !format::MayBeReplaced(path_))
    replaces = Replaces::kNothing;
  Status moved;
  if (file_ && replaces == Replaces::kNothing) {
    const Result<fs::path> taken = file_->TakeFreeName();
    if (!taken) moved = taken.error();
    std::error_code ignored;
    if (taken && *taken != path_) name_ = fs::proximate(*taken, ignored);
  } else if (file_) {
    moved = file_->Replace();
  }
  is_kept_ = static_cast<bool>(moved);
  if (moved) return {};
  Error error = CannotWrite(name_, moved.error().what);
  if (!file_->stranded_at().empty()) error.hint = "what was written is in " + file_->stranded_at();
  return error;
}

Status OutputFile::Finish() {
  if (kept()) file_->Publish();
  if (!is_kept_ || !stream_ || !spool_) return {};
  const UniqueFd stream = std::move(stream_);
  ByteStream recording = ReadBack();
  for (std::string_view bytes; !(bytes = recording.Peek(1 << 16)).empty();
       recording.Skip(bytes.size())) {
    if (const Status written = WriteAll(stream.get(), bytes); !written)
      return Error{CannotWrite(name_, written.error().what).what, "check what reads it"};
  }
  return recording.status();
}

ByteStream OutputFile::ReadBack() const {
  return ByteStream::FromWholeFile(UniqueFd(fcntl(fd(), F_DUPFD_CLOEXEC, 0)));
}

}  // namespace opline
