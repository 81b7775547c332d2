#pragma once

#include <string_view>

#include "base/byte_stream.h"
#include "base/result.h"
#include "profile/profile.h"

namespace opline {

// What a format is recognised by. Importers are asked in this order, and then by name: several
// formats are kinds of Chrome trace, and a log can hold anything.
enum class Sign { kMagicBytes, kTraceOfOneWriter, kAnyTrace, kJsonKeys, kText };

struct Importer {
  std::string_view name;
  std::string_view description;
  Sign sign;
  bool (*sniff)(std::string_view first_bytes);
  // Records that cannot be used are counted in the profile's warnings, never dropped silently.
  Result<Profile> (*read)(ByteStream& input);
  // For a format that describes its layers in a second file.
  Result<Profile> (*read_with_layer_info)(ByteStream& input, ByteStream* layer_info) = nullptr;
  // For a format that pools processes: reads it so that this one's shapes stand for the others'.
  Result<Profile> (*read_for_process)(ByteStream& input, std::size_t pid) = nullptr;
  // For a writer that leaves its file empty until it is told to finish: how to tell it.
  std::string_view how_to_finish{};
  // For a writer that leaves other files beside this one. Given one of those, it says what to do.
  std::string_view (*advise_on_neighbour)(std::string_view first_bytes) = nullptr;
  // Said after a report for which no --optimized-model was given.
  std::string_view without_optimized_model{};
};

}  // namespace opline
