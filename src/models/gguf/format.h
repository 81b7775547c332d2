#pragma once

#include "models/model_format.h"

namespace opline::gguf {

inline constexpr ModelFormat kFormat{
    .name = "gguf", .title = "GGUF", .extension = ".gguf", .sniff = [](std::string_view bytes) {
      return bytes.starts_with("GGUF") ? ModelFormat::Match::kSure : ModelFormat::Match::kNo;
    }};

}  // namespace opline::gguf
