#include "wire/onnx/external_data.h"

#include <algorithm>

#include "base/strings.h"
#include "wire/onnx/schema.h"

namespace opline::onnx {

std::map<std::string, std::uint64_t> ExternalDataFiles(std::string_view model) {
  std::map<std::string, std::uint64_t> files;
  try {
    for (const auto weight : FindAll(FindBytes(model, model::kGraph), graph::kInitializer)) {
      std::string location;
      std::uint64_t end = 0;
      for (const std::string_view pair : FindAll(weight, tensor::kExternalData)) {
        const std::string_view key = FindBytes(pair, entry::kKey);
        const std::string_view value = FindBytes(pair, entry::kValue);
        if (key == "location") location = value;
        if (IsOneOf(key, {"offset", "length"}))
          end += ParseNumber<std::uint64_t>(value).value_or(0);
      }
      if (!location.empty()) files[location] = std::max(files[location], end);
    }
  } catch (const protozero::exception&) {
    return {};  // The runtime will name the damage.
  }
  return files;
}

}  // namespace opline::onnx
