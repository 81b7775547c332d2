#include <rapidjson/document.h>
#include <rapidjson/pointer.h>

#include "base/strings.h"
#include "models/nnpackage/format.h"

namespace opline::nnpackage {

Result<std::string> OnlyModelIn(std::string_view manifest) {
  rapidjson::Document root;
  root.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseCommentsFlag |
             rapidjson::kParseTrailingCommasFlag>(manifest.data(), manifest.size());
  const rapidjson::Value* models =
      root.HasParseError() ? nullptr : rapidjson::Pointer("/models").Get(root);
  if (models == nullptr || !models->IsArray() || models->Empty() || !(*models)[0].IsString())
    return Error{"its metadata/MANIFEST is not JSON with a list of \"models\"",
                 "make the package again, or give the model's file"};
  if (models->Size() > 1) {
    return Error{"it is a package of " + Count(models->Size(), "model"),
                 "give one of their files, or profile a program that runs it with 'opline record'"};
  }
  return std::string((*models)[0].GetString());
}

}  // namespace opline::nnpackage
