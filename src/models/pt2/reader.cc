#include <array>
#include <span>

#include "base/json_values.h"
#include "base/strings.h"
#include "models/pt2/format.h"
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

std::span<const Value> Items(const Value& list) {
  return list.IsArray() ? std::span(list.Begin(), list.End()) : std::span<const Value>();
}

// The schema numbers them in its own way.
const char* TypeName(const Value& number) {
  static constexpr std::array kNames = {
      "",        "uint8",   "int8",      "int16",     "int32",      "int64", "float16",
      "float32", "float64", "complex32", "complex64", "complex128", "bool",  "bfloat16"};
  return number.IsUint() && number.GetUint() < kNames.size() ? kNames[number.GetUint()] : "";
}

std::int64_t IntegerIn(const Value& size) {
  const Value& number = Member(size, "as_int");
  return number.IsInt64() && number.GetInt64() >= 0 ? number.GetInt64() : -1;
}

// From "Symbol('s27', integer=True)" to "s27". One that is computed from others has no name.
std::string SymbolIn(std::string_view expression) {
  return RemovePrefix(expression, "Symbol('")
             ? std::string(expression.substr(0, expression.find('\'')))
             : "";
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
      ids.push_back(AddTensor(Text(name), form));
    }
    return {};
  }

  TensorId AddTensor(std::string_view name, const Value& form) {
    Tensor tensor;
    tensor.name = name;
    tensor.type.data_type = TypeName(Member(form, "dtype"));
    Shape shape, sample;
    for (const Value& size : Items(Member(form, "sizes"))) {
      const Value& symbolic = Member(size, "as_expr");
      shape.push_back(IntegerIn(size));
      sample.push_back(IntegerIn(symbolic.IsNull() ? size : Member(symbolic, "hint")));
      tensor.extent_names.push_back(SymbolIn(Text(Member(symbolic, "expr_str"))));
    }
    tensor.type.shape = std::move(shape);
    const TensorId id = graph_.tensors.Add(std::move(tensor));
    graph_.sample_shapes[id] = std::move(sample);
    return id;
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
  root.ParseInsitu<rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag>(text->data());
  if (root.HasParseError() || !Member(Member(root, "graph_module"), "signature").IsObject())
    return Error{"its graph is not in a form that opline knows", "export the model again"};
  return InterfaceReader(Member(root, "graph_module")).Read();
}

}  // namespace opline::pt2
