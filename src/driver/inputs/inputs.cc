#include "driver/inputs/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/counterpart.h"
#include "base/strings.h"
#include "driver/inputs/elements.h"
#include "driver/inputs/npy.h"
#include "driver/inputs/synthetic.h"

namespace opline {
namespace {

constexpr std::int64_t kMaxInputBytes = std::int64_t{2} << 30;

struct Assignment {
  std::string name;
  std::string value;
};

// Names may hold '=' too, so the longest known name wins.
Result<Assignment> Parse(const std::string& flag, const std::string& text,
                         const std::set<std::string>& names, std::string_view noun,
                         std::string_view example) {
  if (!Contains(text, "=")) {
    return Error{fmt::format("{} {} lacks a '='", flag, text),
                 fmt::format("write it as {} {}={}", flag, names.empty() ? "NAME" : *names.begin(),
                             example)};
  }
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    if (text.starts_with(*name + "=")) return Assignment{*name, text.substr(name->size() + 1)};
  }
  return Error{fmt::format("{} {}: the model has no {} '{}'", flag, text, noun,
                           text.substr(0, text.find('='))),
               names.empty() ? fmt::format("it has none, so leave out {}", flag)
                             : "it has: " + Join(names, ", ")};
}

std::optional<Shape> ParseShape(std::string_view text) {
  Shape shape;
  if (text.empty() || text == "scalar") return shape;
  for (const std::string_view part : Split(text, "xX,")) {
    const auto extent = ParseNumber<std::int64_t>(part);
    if (!extent || *extent < 0) return std::nullopt;
    shape.push_back(*extent);
  }
  return shape;
}

// Exporters write these for dimensions that have nothing to do with each other.
std::string ExtentName(const Tensor& tensor, std::size_t axis) {
  const std::string name = axis < tensor.extent_names.size() ? tensor.extent_names[axis] : "";
  return IsOneOf(name, {"?", "None", "-1"}) ? "" : name;
}

std::string DeclaredShape(const Tensor& tensor, const Shape& shape) {
  std::vector<std::string> parts;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::string name = ExtentName(tensor, axis);
    parts.push_back(shape[axis] >= 0 ? std::to_string(shape[axis]) : (name.empty() ? "?" : name));
  }
  return parts.empty() ? "scalar" : Join(parts, " x ");
}

bool IsBatch(std::string_view name, std::size_t axis, std::size_t rank) {
  const std::string lower = AsciiLower(name);
  if (Contains(lower, "batch") && lower.find_first_of("+*") == std::string::npos) return true;
  const bool says_nothing =
      lower.empty() || lower.starts_with("unk__") || Contains(lower, "dynamic");
  return axis == 0 && rank > 1 && (says_nothing || IsOneOf(lower, {"n", "b", "bs"}));
}

class InputMaker {
 public:
  explicit InputMaker(const Graph& graph) : graph_(graph) {
    for (const TensorId id : graph.subgraphs[kMainGraph].inputs) {
      const Tensor& tensor = graph.tensors[id];
      // A weight listed as an input brings its own value, and an optional input needs none.
      if (tensor.is_initializer || tensor.type.data_type == "optional") continue;
      order_.push_back(tensor.name);
      names_.insert(tensor.name);
      plans_[tensor.name].id = id;
      for (std::size_t axis = 0; axis < tensor.extent_names.size(); ++axis) {
        dim_names_.insert(ExtentName(tensor, axis));
      }
    }
    dim_names_.erase("");
  }

  Status Take(const InputOptions& options) {
    for (const std::string& text : options.dims) OPLINE_TRY(AddDim(text));
    for (const std::string& text : options.shapes) OPLINE_TRY(AddShape(text));
    for (const std::string& text : options.values) OPLINE_TRY(AddValue(text));
    Borrow(options.like);
    if (options.takes_samples) TakeSamples();
    return {};
  }

  std::vector<SizedInput> Known() const {
    std::vector<SizedInput> known;
    for (const std::string& name : order_) {
      const Plan& plan = plans_.at(name);
      if (plan.shape || graph_.tensors[plan.id].type.shape)
        known.push_back({name, KnownShape(plan)});
    }
    return known;
  }

  Result<MadeInputs> Make() && {
    OPLINE_TRY(ResolveShapes());
    MadeInputs made;
    for (const std::string& name : order_) {
      const Plan& plan = plans_[name];
      made.inputs.push_back(
          {name, graph_.tensors[plan.id].type.data_type, plan.shape.value_or(Shape())});
      made.inputs.back().is_synthetic = !plan.file && !plan.number;
      if (made.inputs.back().is_synthetic) made.synthetic.push_back(plan.id);
    }
    for (runner::Input& input : made.inputs) OPLINE_TRY(Fill(input, made.inputs));
    return made;
  }

 private:
  struct Plan {
    TensorId id{};
    std::optional<Shape> shape;
    std::optional<Element> number;
    std::optional<NpyArray> file;
    std::map<std::size_t, std::int64_t> borrowed;  // By axis.
  };
  struct Bound {
    std::int64_t extent;
    std::string by;
  };

  // For names that an exporter made up.
  std::string DeclaredShapes() const {
    std::vector<std::string> parts;
    for (const std::string& name : order_) {
      const Tensor& tensor = graph_.tensors[plans_.at(name).id];
      parts.push_back(name + " is " + DeclaredShape(tensor, tensor.type.shape.value_or(Shape())));
    }
    return Join(parts, "; ");
  }

  Status AddDim(const std::string& text) {
    Result<Assignment> parsed = Parse("--dim", text, dim_names_, "symbolic dimension", "128");
    if (!parsed && !dim_names_.empty() && !graph_.sample_shapes.empty())
      return Error{parsed.error().what, parsed.error().hint + " (" + DeclaredShapes() + ")"};
    OPLINE_LET(dim, std::move(parsed));
    const auto extent = ParseNumber<std::int64_t>(dim.value);
    if (!extent || *extent < 0) {
      return Error{fmt::format("--dim {}: '{}' is not a size", text, dim.value),
                   fmt::format("give a whole number, as in --dim {}=128", dim.name)};
    }
    dims_[dim.name] = {*extent, "--dim " + text};
    return {};
  }

  Status AddShape(const std::string& text) {
    OPLINE_LET(given, Parse("--shape", text, names_, "input", "1x3x224x224"));
    const std::optional<Shape> shape = ParseShape(given.value);
    if (!shape) {
      return Error{fmt::format("--shape {}: '{}' is not a shape", text, given.value),
                   fmt::format("write it as --shape {}=1x3x224x224", given.name)};
    }
    return SetShape(plans_[given.name], *shape, "--shape " + text);
  }

  Status AddValue(const std::string& text) {
    OPLINE_LET(given, Parse("--input", text, names_, "input", "FILE.npy"));
    Plan& plan = plans_[given.name];
    plan.number = ParseElement(given.value);
    plan.file.reset();
    if (plan.number) return {};
    OPLINE_LET(array, NpyArray::Open(given.value));
    const Shape shape = array.shape();
    plan.file = std::move(array);
    if (plan.shape && *plan.shape != shape) {
      return Error{fmt::format("--input {} holds {}, but --shape says {}", text, ShapeText(shape),
                               ShapeText(*plan.shape)),
                   "leave out --shape for that input"};
    }
    return SetShape(plan, shape, "--input " + text);
  }

  Status SetShape(Plan& plan, const Shape& shape, const std::string& by) {
    const Tensor& tensor = graph_.tensors[plan.id];
    plan.shape = shape;
    if (!tensor.type.shape) return {};
    const Shape& declared = *tensor.type.shape;
    const auto fits = [](std::int64_t wanted, std::int64_t got) {
      return wanted < 0 || wanted == got;
    };
    if (!std::equal(declared.begin(), declared.end(), shape.begin(), shape.end(), fits)) {
      return Error{
          fmt::format("{}: input '{}' cannot have the shape {}", by, tensor.name, ShapeText(shape)),
          "give it the shape that the model declares: " + DeclaredShape(tensor, declared)};
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::string name = ExtentName(tensor, axis);
      if (name.empty()) continue;
      const Bound& bound = dims_.try_emplace(name, Bound{shape[axis], by}).first->second;
      // Exporters reuse a name for extents that differ, so only an outright --dim is binding.
      if (bound.extent == shape[axis] || !bound.by.starts_with("--dim")) continue;
      return Error{fmt::format("{} makes '{}' {}, against {}", by, name, shape[axis], bound.by),
                   "give the two the same size"};
    }
    return {};
  }

  Shape KnownShape(const Plan& plan) const {
    if (plan.shape) return *plan.shape;
    const Tensor& tensor = graph_.tensors[plan.id];
    Shape shape = tensor.type.shape.value_or(Shape());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto bound = dims_.find(ExtentName(tensor, axis));
      if (shape[axis] < 0 && bound != dims_.end()) shape[axis] = bound->second.extent;
      if (plan.borrowed.contains(axis)) shape[axis] = plan.borrowed.at(axis);
    }
    return shape;
  }

  void Borrow(const std::vector<SizedInput>& others) {
    const std::vector<SizedInput> own = Known();
    for (std::size_t i = 0; i < own.size(); ++i) {
      const SizedInput* other = CounterpartOf(i, own, others);
      const Shape& shape = own[i].shape;
      if (other == nullptr || other->shape.size() != shape.size()) continue;
      // Where the rest differs, the layouts may too, and only the batch is surely in the same
      // place.
      const bool agrees = std::equal(shape.begin(), shape.end(), other->shape.begin(),
                                     [](auto a, auto b) { return a < 0 || b < 0 || a == b; });
      Plan& plan = plans_[own[i].name];
      for (std::size_t axis = 0; axis < (agrees ? shape.size() : 1); ++axis) {
        if (shape[axis] >= 0 || other->shape[axis] < 0) continue;
        plan.borrowed[axis] = other->shape[axis];
        if (const std::string dim = ExtentName(graph_.tensors[plan.id], axis); !dim.empty())
          dims_.try_emplace(dim, Bound{other->shape[axis], "the other model"});
      }
    }
  }

  void TakeSamples() {
    for (auto& [name, plan] : plans_) {
      const auto sample = graph_.sample_shapes.find(plan.id);
      if (sample == graph_.sample_shapes.end()) continue;
      const Shape known = KnownShape(plan);
      for (std::size_t axis = 0; axis < known.size(); ++axis) {
        if (known[axis] < 0) plan.borrowed[axis] = sample->second[axis];
      }
    }
  }

  Status ResolveShapes() {
    std::vector<std::string> unknown;
    std::vector<std::string> remedies;
    const auto need = [&](const std::string& what, const std::string& remedy) {
      if (std::find(unknown.begin(), unknown.end(), what) != unknown.end()) return;
      unknown.push_back(what);
      remedies.push_back(remedy);
    };
    for (const std::string& name : order_) {
      const Tensor& tensor = graph_.tensors[plans_[name].id];
      OPLINE_TRY(CheckType(tensor));
      if (plans_[name].shape) continue;
      Shape& shape = plans_[name].shape.emplace(KnownShape(plans_[name]));
      bool needs_shape = !tensor.type.shape && !plans_[name].number;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const std::string dim = ExtentName(tensor, axis);
        if (shape[axis] >= 0) continue;
        if (IsBatch(dim, axis, shape.size())) {
          shape[axis] = 1;
        } else if (dim.empty()) {
          needs_shape = true;
        } else {
          need("dimension '" + dim + "'", "--dim " + ShellWord(dim + "=N"));
        }
      }
      if (!needs_shape) continue;
      std::string pattern = tensor.type.shape ? ShapeText(shape) : "?x?";
      std::replace(pattern.begin(), pattern.end(), '?', 'N');
      need("the shape of '" + name + "'", "--shape " + ShellWord(name + "=" + pattern));
    }
    if (unknown.empty()) return {};
    return Error{fmt::format("the model leaves {} open, and any default would decide the result",
                             Join(unknown, ", ")),
                 "add " + Join(remedies, " ") + ", with the sizes that you use"};
  }

  static Status CheckType(const Tensor& tensor) {
    const std::string& type = tensor.type.data_type;
    if (type == "string" || FindElementType(type) != nullptr) return {};
    return Error{
        fmt::format("input '{}' has the type {}, which opline cannot feed", tensor.name,
                    type.empty() ? "(none)" : type),
        "profile your own program's session instead, and give its profile to 'opline report'"};
  }

  Status Fill(runner::Input& input, const std::vector<runner::Input>& all) {
    const Plan& plan = plans_[input.name];
    const ElementType* type = FindElementType(input.data_type);
    const std::int64_t size = type != nullptr ? static_cast<std::int64_t>(type->size) : 32;
    const std::int64_t count = ElementCount(input.shape).value_or(kMaxInputBytes + 1);
    if (count > kMaxInputBytes / size) {
      return Error{fmt::format("input '{}' of shape {} is past the limit of 2 GiB", input.name,
                               ShapeText(input.shape)),
                   "choose smaller sizes"};
    }
    if (type == nullptr) {
      input.data = "text";
      if (!plan.file && !plan.number) return {};
      return Error{fmt::format("input '{}' holds strings, which --input cannot give", input.name),
                   "leave it out, and every string will be 'text'"};
    }
    ElementSource source = SyntheticValues(graph_, plan.id, input, all);
    if (plan.number) source = [number = *plan.number](std::size_t) { return number; };
    if (plan.file) source = [&file = *plan.file](std::size_t i) { return file.At(i); };
    input.data.resize(static_cast<std::size_t>(count * size));
    for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
      const Element value = source(i);
      if (type->store(value, &input.data[i * type->size])) continue;
      return Error{fmt::format("input '{}' is {}, which cannot hold {}", input.name,
                               input.data_type, static_cast<double>(value)),
                   "give --input values of that type"};
    }
    return {};
  }

  const Graph& graph_;
  std::vector<std::string> order_;
  std::set<std::string> names_;
  std::set<std::string> dim_names_;
  std::map<std::string, Plan> plans_;
  std::map<std::string, Bound> dims_;
};

}  // namespace

Result<MadeInputs> MakeInputs(const Graph& graph, const InputOptions& options) {
  InputMaker maker(graph);
  OPLINE_TRY(maker.Take(options));
  return std::move(maker).Make();
}

Result<std::vector<SizedInput>> KnownShapes(const Graph& graph, const InputOptions& options) {
  InputMaker maker(graph);
  OPLINE_TRY(maker.Take(options));
  return maker.Known();
}

}  // namespace opline
