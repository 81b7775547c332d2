#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "base/replacement.h"

namespace opline {

// Where symbolic links lead, even if nothing is there yet. It stops at a descriptor's name.
std::filesystem::path FollowLinks(std::filesystem::path path);

// A file that a command writes. It is private, and not in its place until Keep is called, so that a
// command that fails cannot cost the user the file that was there. A pipe, a device or /dev/stdout
// is written to, and never replaced.
class OutputFile {
 public:
  enum class Replaces {
    kAnyFile,
    kRecordings,  // And empty files.
    kNothing,     // The user did not choose the name, so a free one like it will do.
  };

  // With no path it is not kept. It is refused if it is one of the command's `inputs`.
  static Result<OutputFile> Create(const std::optional<std::string>& path, Replaces replaces,
                                   const std::vector<std::string>& inputs = {});

  int fd() const;
  // As the user gave it, unless another name had to be taken.
  const std::string& name() const { return name_; }
  // Empty for a pipe or a device.
  const std::filesystem::path& path() const { return path_; }
  // Whether it is a file that can be opened again.
  bool kept() const { return is_kept_ && file_; }
  // Whether something of the user's is in its place.
  bool would_replace() const;
  bool goes_to(int fd) const;

  // Moves it into place. Writing can go on.
  Status Keep() { return Keep(replaces_); }
  // The same, under a free name beside its place.
  Status KeepBeside() { return Keep(Replaces::kNothing); }
  // When all is written. If it was kept, a file gets its final mode, and a stream its bytes.
  Status Finish();
  // Not for Replaces::kAnyFile.
  ByteStream ReadBack() const;

 private:
  OutputFile() = default;
  Status OpenFile();
  Status Keep(Replaces replaces);

  std::string name_;
  std::filesystem::path path_;
  Replaces replaces_{};
  std::optional<Replacement> file_;
  UniqueFd stream_;
  UniqueFd spool_;  // For a recording that is no file's, as it is read back.
  bool is_kept_ = false;
};

}  // namespace opline
