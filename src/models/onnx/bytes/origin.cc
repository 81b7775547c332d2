#include "models/onnx/bytes/origin.h"

#include "base/strings.h"
#include "models/onnx/bytes/schema.h"

namespace opline::onnx {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// "['', 'layer1', 'layer1.conv', 'conv2d']" ends with the operator. This is the item before that.
std::string_view InnermostScope(std::string_view list) {
  const std::vector<std::string_view> parts = Split(list, "'");
  return parts.size() >= 5 ? parts[parts.size() - 4] : "";
}

// The last frame of a traceback that is not PyTorch's own, without its folder: "model.py:88".
std::string AuthorsLine(std::string_view traceback) {
  constexpr std::string_view kLine = "\", line ";
  std::string found;
  for (std::string_view frame : Split(traceback, "\n")) {
    frame.remove_prefix(std::min(frame.find_first_not_of(' '), frame.size()));
    const std::size_t end = RemovePrefix(frame, "File \"") ? frame.rfind(kLine) : kNowhere;
    if (end == kNowhere) continue;
    std::string file(frame.substr(0, end));
    std::ranges::replace(file, '\\', '/');
    if (Contains(file, "-packages/torch/") || file.starts_with('<')) continue;
    const std::string_view line = frame.substr(end + kLine.size());
    found = file.substr(file.rfind('/') + 1) + ":" + std::string(line.substr(0, line.find(',')));
  }
  return found;
}

}  // namespace

void AppendOrigin(std::string_view entry, std::string& node) {
  constexpr std::uint32_t kKey = 1, kValue = 2;
  const std::string_view key = FindBytes(entry, kKey), value = FindBytes(entry, kValue);
  const auto add = [&](std::uint32_t field, std::string_view text) {
    if (!text.empty()) protozero::pbf_writer(node).add_string(field, text.data(), text.size());
  };
  if (key == "pkg.torch.onnx.name_scopes") {
    add(kModuleField, InnermostScope(value));
  } else if (key == "pkg.torch.onnx.class_hierarchy") {
    const std::string_view qualified = InnermostScope(value);
    add(kModuleClassField, qualified.substr(qualified.rfind('.') + 1));
  } else if (key == "pkg.torch.onnx.stack_trace") {
    add(kSourceField, AuthorsLine(value));
  }
}

}  // namespace opline::onnx
