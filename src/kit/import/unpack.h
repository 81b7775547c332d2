#pragma once

#include "base/byte_stream.h"

namespace opline {

bool IsGzip(std::string_view first_bytes);

// The input must outlive the result. If it ends early, so does the result, and `is_cut_off` is set.
ByteStream Gunzip(ByteStream& packed, bool& is_cut_off);

}  // namespace opline
