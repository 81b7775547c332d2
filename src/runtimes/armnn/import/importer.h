#pragma once

#include "base/strings.h"
#include "kit/import/importer.h"
#include "kit/import/json.h"
#include "runtimes/armnn/abi/packets.h"

namespace opline::armnn {

Result<Profile> ReadArmNnStream(ByteStream& input);
Result<Profile> ReadArmNnJson(ByteStream& input);

inline constexpr Importer kArmNnStreamImporter{
    .name = "armnn-stream",
    .description = "a stream captured from Arm NN",
    .sign = Sign::kMagicBytes,
    .sniff = [](std::string_view bytes) { return OrderOfStream(bytes).has_value(); },
    .read = ReadArmNnStream};

inline constexpr Importer kArmNnJsonImporter{
    .name = "armnn",
    .description = "Arm NN's JSON profile, or a log with one",
    .sign = Sign::kJsonKeys,
    .sniff =
        [](std::string_view text) {
          return json::FindKey(text, "ArmNN", '{') != std::string_view::npos;
        },
    .read = ReadArmNnJson,
    .advise_on_neighbour = [](std::string_view text) -> std::string_view {
      return Contains(text, "ArmNN v") && Contains(text, "Inference time: ")
                 ? "it is a log of ExecuteNetwork without a profile: add --event-based-profiling"
                 : "";
    }};

}  // namespace opline::armnn
