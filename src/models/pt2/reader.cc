#include "base/strings.h"
#include "models/pt2/format.h"
#include "models/pt2/schema.h"
#include "models/pt2/zip.h"

namespace opline::pt2 {
namespace {

using json::Member;
using json::Text;
using json::Value;

// The second is its place before PyTorch 2.8.
bool IsProgram(std::string_view path) {
  return path.ends_with("models/model.json") || path.ends_with("serialized_exported_program.json");
}

class InterfaceReader {
 public:
  explicit InterfaceReader(const Value& module) : module_(module) {}

  Result<Graph> Read() && {
    graph_.format = kFormat.name;
    Subgraph& main = graph_.subgraphs[kMainGraph];
    OPLINE_TRY(AddTensors("input_specs", "user_input", main.inputs));
    OPLINE_TRY(AddTensors("output_specs", "user_output", main.outputs));
    return std::move(graph_);
  }

 private:
  Status AddTensors(const char* list, const char* role, std::vector<TensorId>& ids) {
    for (const Value& spec : Items(Member(Member(module_, "signature"), list))) {
      const Value& name = Member(Member(Member(Member(spec, role), "arg"), "as_tensor"), "name");
      if (!name.IsString()) continue;
      const Value& form =
          Member(Member(Member(module_, "graph"), "tensor_values"), name.GetString());
      const std::string_view device = Text(Member(Member(form, "device"), "type"));
      if (!IsOneOf(device, {"cpu", ""})) {
        return Error{
            "it was exported for the device '" + std::string(device) + "'",
            "export it on the CPU, or profile a program that runs it with 'opline record'"};
      }
      ids.push_back(AddTensor(graph_, Text(name), form));
    }
    return {};
  }

  const Value& module_;
  Graph graph_;
};

}  // namespace

ModelFormat::Match Sniff(std::string_view bytes) {
  if (!bytes.starts_with("PK\3\4")) return ModelFormat::Match::kNo;
  bool is_one = false;
  const auto listed = ReadFromZip(bytes, [&](std::string_view path) {
    is_one = is_one || IsProgram(path) || path.ends_with("/archive_format");
    return false;
  });
  return listed && is_one ? ModelFormat::Match::kSure : ModelFormat::Match::kNo;
}

Result<Graph> ReadInterface(std::string_view bytes) {
  bool is_compiled = false;
  OPLINE_LET(text, ReadFromZip(bytes, [&](std::string_view path) {
               is_compiled = is_compiled || Contains(path, "/aotinductor/");
               return IsProgram(path);
             }));
  if (!text && is_compiled) {
    return Error{"it is an AOTInductor package, which holds no inputs",
                 "profile a program that runs it with 'opline record'"};
  }
  if (!text) return Error{"it holds no exported program", "write it with torch.export.save"};
  rapidjson::Document root;
  OPLINE_TRY(ParseProgram(*text, root));
  return InterfaceReader(Member(root, "graph_module")).Read();
}

}  // namespace opline::pt2
