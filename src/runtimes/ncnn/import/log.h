#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "base/tensor_type.h"
#include "base/units.h"

// What a build with NCNN_BENCHMARK prints: a line for each layer, each time that it runs.
namespace opline::ncnn {

struct LoggedLayer {
  std::string type;
  std::string name;
  bool is_on_gpu = false;
  std::optional<Shape> input;
  std::optional<Shape> output;
};

struct LoggedCall {
  std::uint32_t layer;
  Nanos time;
};

// benchncnn ends each with a line of its own. Another program's log is one.
struct LoggedModel {
  std::string name;
  std::vector<LoggedLayer> layers;
  std::vector<LoggedCall> calls;
  std::optional<std::size_t> timed_passes;  // They come after those that warm it up.
  std::optional<Nanos> mean;                // Of those, with the time that printing takes.
};

struct LayerLog {
  std::vector<LoggedModel> models;
  std::size_t unread_lines = 0;
};

Result<LayerLog> ReadLayerLog(ByteStream& input);

}  // namespace opline::ncnn
