#include "exporters/opline/recording.h"

#include "format/writer.h"
#include "profile/stored.h"

namespace opline {

Status WriteRecording(const Profile& profile, int fd) {
  constexpr std::size_t kPieceBytes = 4 << 20;
  const std::string catalog = EncodeCatalog(profile);
  if (catalog.size() > INT32_MAX)
    return Error{"converted, its descriptions are past the limit of 2 GiB",
                 "keep the file that you have"};
  format::Writer writer(fd);
  const auto write = [&](format::ChunkKind kind, std::string_view payload) -> Status {
    writer.Write(kind, format::kCollectorSource, payload);
    if (writer.status()) return {};
    return Error{"cannot write the recording: " + writer.status().error().what,
                 "make room, or give -o a file on another disk"};
  };
  using enum format::ChunkKind;
  for (std::size_t at = 0; at < catalog.size(); at += kPieceBytes)
    OPLINE_TRY(write(kCatalogPiece, std::string_view(catalog).substr(at, kPieceBytes)));
  for (std::size_t first = 0; first < profile.runs.size(); first += Window::kUsualSize) {
    const std::size_t count = std::min(Window::kUsualSize, profile.runs.size() - first);
    OPLINE_TRY(write(kWindow, EncodeRuns(profile, first, count)));
  }
  OPLINE_TRY(ForEachWindow(
      profile, [&](const Window& window) { return write(kWindow, EncodeWindow(window)); }));
  return write(kEnd, {});
}

}  // namespace opline
