#include "exporters/opline/recording.h"

#include "format/writer.h"
#include "profile/stored.h"

namespace opline {

Status WriteRecording(const Profile& profile, int fd) {
  constexpr std::size_t kPieceBytes = 4 << 20;
  const std::string bytes = EncodeProfile(profile);
  if (bytes.size() > INT32_MAX)
    return Error{"converted, it is past the limit of 2 GiB", "keep the file that you have"};
  format::Writer writer(fd);
  for (std::size_t at = 0; at < bytes.size(); at += kPieceBytes)
    writer.Write(format::ChunkKind::kProfilePiece, format::kCollectorSource,
                 std::string_view(bytes).substr(at, kPieceBytes));
  writer.Finish();
  if (writer.status()) return {};
  return Error{"cannot write the recording: " + writer.status().error().what,
               "make room, or give -o a file on another disk"};
}

}  // namespace opline
