#pragma once

#include <string_view>

#include "base/byte_stream.h"
#include "base/result.h"
#include "profile/profile.h"

namespace opline {

struct Importer {
  std::string_view name;
  std::string_view description;
  bool (*sniff)(std::string_view first_bytes);
  // Records that cannot be used are counted in the profile's warnings, never dropped silently.
  Result<Profile> (*read)(ByteStream& input);
  // For a format that describes its layers in a second file.
  Result<Profile> (*read_with_layer_info)(ByteStream& input, ByteStream* layer_info) = nullptr;
};

}  // namespace opline
