#pragma once

#include "exporters/json/json_writer.h"
#include "profile/roof.h"

// The objects that several schemas have.
namespace opline {

inline void WriteLayerIdentity(const Node& layer, JsonWriter& json) {
  json.Field("subgraph", static_cast<std::uint32_t>(layer.subgraph));
  json.Field("index", layer.index);
  json.Field("name", layer.name);
  json.Field("type", layer.type);
}

inline void WriteRoofFields(const Roof& roof, JsonWriter& json) {
  json.Field("threads", roof.threads);
  json.Field("instructions", roof.instructions);
  json.Field("disturbed", roof.is_disturbed);
  json.Rounded("flops_per_second", roof.float32_flops);
  json.Rounded("int8_ops_per_second", roof.int8_ops);
  json.Key("bandwidth").Objects(roof.levels, [&](const Roof::Level& level) {
    json.Field("level", level.name);
    json.Field("capacity_bytes", level.capacity > 0 ? std::optional(level.capacity) : std::nullopt);
    json.Rounded("bytes_per_second", level.bytes_per_second);
  });
}

}  // namespace opline
