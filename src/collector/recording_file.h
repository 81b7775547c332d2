#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/byte_stream.h"
#include "base/files.h"

namespace opline {

// A recording being written. It is private, and not in its place until Keep is called, so that
// a run that fails to start cannot cost the user the file that was there.
class RecordingFile {
 public:
  // With no path the recording is not kept.
  static Result<RecordingFile> Create(const std::optional<std::string>& path);
  RecordingFile(RecordingFile&& other) noexcept;
  ~RecordingFile();

  int fd() const { return fd_.get(); }
  bool kept() const { return kept_; }
  bool would_replace() const;
  // Moves it into place. Writing can go on.
  Status Keep();
  ByteStream ReadBack() const;

 private:
  RecordingFile() = default;

  UniqueFd fd_;
  std::filesystem::path path_;
  std::string temporary_;
  bool kept_ = false;
};

}  // namespace opline
