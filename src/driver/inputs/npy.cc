#include "driver/inputs/npy.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/strings.h"
#include "base/text.h"

namespace opline {

Result<NpyArray> NpyArray::Open(const std::string& path) {
  Result<Mapping> file = MapFile(path);
  if (!file)
    return Error{file.error().what,
                 "--input takes a .npy file or a number, or a list such as 1,2,3"};
  NpyArray array;
  array.file_ = std::move(*file);
  if (const Status parsed = array.Parse(); !parsed) {
    return Error{fmt::format("cannot read '{}': {}", path, parsed.error().what),
                 parsed.error().hint};
  }
  return array;
}

Status NpyArray::Parse() {
  const std::string remedy = "write one array with numpy.save";
  std::string_view bytes = file_.bytes();
  if (bytes.starts_with("PK")) return Error{"it is an archive of arrays (.npz)", remedy};
  if (!RemovePrefix(bytes, "\x93NUMPY") || bytes.size() < 6)
    return Error{"it is not a .npy file", remedy};
  const std::size_t length_size = bytes[0] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[2], length_size);
  bytes.remove_prefix(2 + length_size);
  if (length > bytes.size()) return Error{"it is cut off", "save or copy it again"};
  const std::string header(bytes.substr(0, length));
  data_ = bytes.substr(length);

  std::string order;
  char kind = 0;
  std::size_t size = 0;
  std::string extents;
  if (RE2::PartialMatch(header, R"('descr':\s*'([<>|=])(\w)(\d+)')", &order, &kind, &size)) {
    type_ = FindElementType(kind, size);
  }
  is_unicode_ = kind == 'U';
  element_size_ = std::min<std::size_t>(size, UINT32_MAX) * (is_unicode_ ? 4 : 1);
  const bool is_text = (is_unicode_ || kind == 'S') && size > 0;
  if ((type_ == nullptr && !is_text) ||
      !RE2::PartialMatch(header, R"('shape':\s*\(([\d,\sL]*)\))", &extents)) {
    return Error{"it does not hold plain numbers or strings",
                 "save booleans, integers or floats, or strings after astype(str)"};
  }
  big_endian_ = order == ">";
  fortran_order_ = RE2::PartialMatch(header, R"('fortran_order':\s*True)");
  for (const std::string_view part : Split(extents, ", L")) {
    if (!part.empty()) shape_.push_back(ParseNumber<std::int64_t>(part).value_or(kUnknownExtent));
  }
  const std::optional<std::int64_t> count = ElementCount(shape_);
  if (!count || static_cast<std::size_t>(*count) > data_.size() / element_size_) {
    return Error{"it is cut off", "save or copy it again"};
  }
  return {};
}

std::string_view NpyArray::BytesAt(std::size_t position) const {
  if (fortran_order_) {
    std::size_t stored = 0;
    for (auto axis = shape_.rbegin(); axis != shape_.rend(); ++axis) {
      const auto extent = static_cast<std::size_t>(*axis);
      stored = stored * extent + position % extent;
      position /= extent;
    }
    position = stored;
  }
  return data_.substr(position * element_size_, element_size_);
}

std::string NpyArray::TextAt(std::size_t position) const {
  const std::string_view bytes = BytesAt(position);
  std::string text(is_unicode_ ? "" : bytes);
  for (std::size_t at = 0; is_unicode_ && at < bytes.size(); at += 4) {
    std::uint32_t code = 0;
    std::memcpy(&code, &bytes[at], sizeof(code));
    text += Utf8Of(big_endian_ ? __builtin_bswap32(code) : code);
  }
  text.erase(text.find_last_not_of('\0') + 1);  // Shorter strings are padded.
  return text;
}

Element NpyArray::At(std::size_t position) const {
  std::array<char, 8> bytes{};
  BytesAt(position).copy(bytes.data(), bytes.size());
  if (big_endian_) std::reverse(bytes.begin(), bytes.begin() + type_->size);
  return type_->load(bytes.data());
}

}  // namespace opline
