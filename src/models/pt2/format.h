#pragma once

#include "models/model_format.h"

namespace opline::pt2 {

ModelFormat::Match Sniff(std::string_view bytes);
// Only its inputs and outputs, as the hook describes the layers. Nothing is unpickled.
Result<Graph> ReadInterface(std::string_view bytes);

// What torch.export.save writes.
inline constexpr ModelFormat kFormat{.name = "pt2",
                                     .title = "torch.export",
                                     .extension = ".pt2",
                                     .sniff = Sniff,
                                     .read_layers = ReadInterface};

}  // namespace opline::pt2
