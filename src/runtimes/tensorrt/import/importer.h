#pragma once

#include "kit/import/importer.h"

namespace opline::tensorrt {

bool IsTrtexecProfile(std::string_view first_bytes);
std::string_view AdviseOnOtherOutput(std::string_view first_bytes);
// `layer_info` may be null.
Result<Profile> ReadTrtexecProfile(ByteStream& input, ByteStream* layer_info);

inline constexpr Importer kTrtexecImporter{
    .name = "trtexec",
    .description = "a profile or log of TensorRT's trtexec",
    .sign = Sign::kJsonKeys,
    .sniff = IsTrtexecProfile,
    .read = [](ByteStream& input) { return ReadTrtexecProfile(input, nullptr); },
    .read_with_layer_info = ReadTrtexecProfile,
    .advise_on_neighbour = AdviseOnOtherOutput};

}  // namespace opline::tensorrt
