#include "models/pt2/zip.h"

#include <minizip/unzip.h>

#include <array>
#include <cstdio>
#include <memory>

namespace opline::pt2 {
namespace {

constexpr std::uint64_t kMostBytes = 1 << 30;

Error Damaged() {
  return {"it is not a whole zip archive", "export, copy or download the model again"};
}

unzFile OpenInMemory(std::string_view archive) {
  zlib_filefunc64_def functions{};
  fill_fopen64_filefunc(&functions);
  functions.opaque = &archive;
  functions.zopen64_file = [](void* opaque, const void* /*name*/, int /*mode*/) -> void* {
    const std::string_view bytes = *static_cast<std::string_view*>(opaque);
    return fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "rb");
  };
  return unzOpen2_64("", &functions);
}

Result<std::optional<std::string>> ReadCurrent(unzFile zip, std::uint64_t size) {
  if (size > kMostBytes)
    return Error{"its graph is past the limit of 1 GiB", "profile it with 'opline record'"};
  std::string content(size, '\0');
  if (unzOpenCurrentFile(zip) != UNZ_OK ||
      unzReadCurrentFile(zip, content.data(), static_cast<unsigned>(size)) != std::ssize(content) ||
      unzCloseCurrentFile(zip) != UNZ_OK)
    return Damaged();
  return std::optional(std::move(content));
}

}  // namespace

Result<std::optional<std::string>> ReadFromZip(
    std::string_view archive, const std::function<bool(std::string_view path)>& is_wanted) {
  const std::unique_ptr<void, int (*)(unzFile)> zip(OpenInMemory(archive), unzClose);
  if (!zip) return Damaged();
  int status = unzGoToFirstFile(zip.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(zip.get())) {
    unz_file_info64 info{};
    std::array<char, 1024> path{};
    if (unzGetCurrentFileInfo64(zip.get(), &info, path.data(), path.size() - 1, nullptr, 0, nullptr,
                                0) != UNZ_OK)
      return Damaged();
    if (is_wanted(path.data())) return ReadCurrent(zip.get(), info.uncompressed_size);
  }
  if (status != UNZ_END_OF_LIST_OF_FILE) return Damaged();
  return std::optional<std::string>();
}

}  // namespace opline::pt2
