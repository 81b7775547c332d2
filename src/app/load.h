#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/byte_stream.h"
#include "base/result.h"
#include "kit/import/importer.h"

namespace opline {

// The model behind a profile that does not hold it. Empty paths are not given.
struct ModelFiles {
  std::string original;
  std::string optimized;
  std::string layer_info;
  std::optional<std::string> selected;  // The name of the model that they are for, among several.
};

struct LoadOptions {
  std::optional<std::size_t> warmup;  // As the report will have it.
  // Opline 0.1 stored whole command lines unasked. Without this, only the program's name is read.
  bool keeps_command = false;
  std::optional<std::size_t> process{};  // As the report will have it.
};

// In the order in which they are asked.
std::span<const Importer> Importers();

// For the profiles of a recording that is being made.
std::function<Status(Profile&)> LinkerOfLiveRuns(const ModelFiles& files);

// Reads any supported format, plain or gzipped, recognised by content, and links its steps to
// layers. `name` is what errors call the input.
Result<Profile> LoadProfile(ByteStream& input, const std::string& name,
                            const ModelFiles& files = {}, const LoadOptions& options = {});

}  // namespace opline
