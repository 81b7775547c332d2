#include "kit/import/unpack.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

namespace opline {
namespace {

// Traces grow up to about 50-fold. A file made to fill memory or time grows 1000-fold.
constexpr std::uint64_t kMostGrowth = 500;
constexpr std::uint64_t kAlwaysAllowedBytes = 128 << 20;
constexpr std::uint64_t kMostBytes = std::uint64_t{64} << 30;

class Inflater {
 public:
  Inflater(ByteStream& packed, bool& is_cut_off) : packed_(packed), is_cut_off_(is_cut_off) {
    inflateInit2(&stream_, MAX_WBITS + 16);
  }
  Inflater(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  Result<std::size_t> Read(char* out, std::size_t room) {
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = static_cast<uInt>(room);
    while (stream_.avail_out == room) {
      const std::string_view in = packed_.Peek(2).substr(0, 1 << 20);
      OPLINE_TRY(packed_.status());
      // Files that were packed apart may be joined. Anything else after the end is padding.
      if (between_members_ && !IsGzip(in)) break;
      if (std::exchange(between_members_, false)) inflateReset(&stream_);
      stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
      stream_.avail_in = static_cast<uInt>(in.size());
      const int status = inflate(&stream_, Z_NO_FLUSH);
      packed_.Skip(in.size() - stream_.avail_in);
      between_members_ = status == Z_STREAM_END;
      if ((is_cut_off_ = status == Z_BUF_ERROR)) break;
      if (status != Z_OK && status != Z_STREAM_END)
        return Error{"its gzip data is damaged", "copy or pack it again"};
    }
    unpacked_ += room - stream_.avail_out;
    if (unpacked_ > std::clamp(kMostGrowth * packed_.offset(), kAlwaysAllowedBytes, kMostBytes))
      return Error{"unpacked, it is past the limit of 64 GiB, or of 500 times its size",
                   "if it is a real profile, unpack it first"};
    return room - stream_.avail_out;
  }

 private:
  ByteStream& packed_;
  bool& is_cut_off_;
  z_stream stream_{};
  bool between_members_ = false;
  std::uint64_t unpacked_ = 0;
};

}  // namespace

bool IsGzip(std::string_view first_bytes) { return first_bytes.starts_with("\x1f\x8b"); }

ByteStream Gunzip(ByteStream& packed, bool& is_cut_off) {
  return ByteStream::FromSource(
      [inflater = std::make_shared<Inflater>(packed, is_cut_off)](char* out, std::size_t room) {
        return inflater->Read(out, room);
      });
}

}  // namespace opline
