#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "base/files.h"

namespace opline {

// A file that is written beside its place, and moved there in one step. Whatever was there stays
// whole until then. Errors give only the system's reason.
class Replacement {
 public:
  // `path` is no symbolic link.
  static Result<Replacement> Create(const std::filesystem::path& path);
  Replacement(Replacement&& other) noexcept;
  ~Replacement();

  int fd() const { return fd_.get(); }
  // Writing can go on after either.
  Status Replace();
  // Takes the first name that is free of `path`, then "NAME-2.EXT" and so on, and returns it.
  Result<std::filesystem::path> TakeFreeName();
  // It is private until this is called. It then gets the mode of the file that it replaced, or that
  // of any new file.
  void Publish() const;
  UniqueFd ReleaseFd() { return std::move(fd_); }
  // Where it is left, rather than be lost, if it could not be moved into place.
  const std::string& stranded_at() const { return stranded_at_; }

 private:
  Replacement() = default;
  Status GiveTemporaryName();

  UniqueFd fd_;
  std::filesystem::path path_;
  std::string temporary_;
  std::string stranded_at_;
  mode_t mode_ = 0;
};

}  // namespace opline
