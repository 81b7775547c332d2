#include <rapidjson/document.h>
#include <rapidjson/pointer.h>

#include "models/genai/format.h"

namespace opline::genai {

Result<std::string> DecoderIn(std::string_view config) {
  rapidjson::Document root;
  root.Parse<rapidjson::kParseIterativeFlag>(config.data(), config.size());
  const rapidjson::Value* name =
      root.HasParseError() ? nullptr : rapidjson::Pointer("/model/decoder/filename").Get(root);
  if (name != nullptr && name->IsString() && name->GetStringLength() > 0)
    return std::string(name->GetString());
  return Error{
      "its genai_config.json names no single file at model.decoder.filename",
      "give one of its ONNX files, or profile a program that runs it with 'opline record'"};
}

}  // namespace opline::genai
