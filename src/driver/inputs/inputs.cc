#include "driver/inputs/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "base/counterpart.h"
#include "base/strings.h"
#include "driver/inputs/elements.h"
#include "driver/inputs/formula.h"
#include "driver/inputs/npy.h"
#include "driver/inputs/synthetic.h"

namespace opline {
namespace {

constexpr std::int64_t kMaxInputBytes = std::int64_t{2} << 30;
constexpr std::int64_t kLongestSequence = 100'000;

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

// The last open axis takes what is left, and any other is 1.
std::optional<Shape> WithCount(const Shape& pattern, std::int64_t count) {
  Shape shape = pattern;
  std::ranges::replace(shape, kUnknownExtent, 1);
  const auto open = std::find(pattern.rbegin(), pattern.rend(), kUnknownExtent);
  if (const std::int64_t rest = ElementCount(shape).value_or(0); open != pattern.rend() && rest > 0)
    shape[pattern.rend() - open - 1] = count / rest;
  return ElementCount(shape) == count ? std::optional(shape) : std::nullopt;
}

class InputMaker {
 public:
  explicit InputMaker(const Callable& model) : model_(model), graph_(model.graph) {}

  Status Take(const InputOptions& options) {
    for (const std::string& text : options.dims) OPLINE_TRY(AddDim(text));
    for (const TensorId id : graph_.subgraphs[kMainGraph].inputs) OPLINE_TRY(List(id, options));
    for (const auto& [name, tensor] : model_.signature.inputs) {
      if (plans_.contains(tensor) && names_.insert(name).second) meanings_[name] = {tensor};
    }
    for (const std::string& text : options.shapes) OPLINE_TRY(AddShape(text));
    for (const std::string& text : options.values) OPLINE_TRY(AddValue(text));
    Borrow(options.like);
    for (const auto& [name, extents] : options.extents) {
      for (const auto& [axis, extent] : extents) plans_[name].borrowed[axis] = extent;
    }
    if (options.takes_samples) TakeSamples();
    return {};
  }

  std::vector<SizedInput> Known() const {
    std::vector<SizedInput> known;
    for (const std::string& name : order_) {
      const Plan& plan = plans_.at(name);
      if (plan.shape || plan.tensor.type.shape) known.push_back({name, KnownShape(plan)});
    }
    return known;
  }

  Result<MadeInputs> Make() && {
    OPLINE_TRY(ResolveShapes());
    MadeInputs made;
    for (const std::string& name : order_) {
      const Plan& plan = plans_[name];
      const bool is_synthetic = !plan.values.are_given();
      made.inputs.push_back({.name = name,
                             .data_type = plan.tensor.type.data_type,
                             .shape = plan.shape.value_or(Shape()),
                             .is_synthetic = is_synthetic,
                             .sequence = plan.sequence});
      if (is_synthetic && (made.synthetic.empty() || made.synthetic.back() != plan.id))
        made.synthetic.push_back(plan.id);
    }
    for (runner::Input& input : made.inputs) OPLINE_TRY(Fill(input, made.inputs));
    return made;
  }

 private:
  // At most one is set.
  struct Values {
    bool are_given() const { return number || text || file || !list.empty(); }

    std::optional<Element> number{};
    std::optional<std::string> text{};
    std::vector<Element> list{};
    std::shared_ptr<const NpyArray> file{};
  };
  struct Plan {
    TensorId id{};
    Tensor tensor;
    std::string sequence{};
    std::optional<Shape> shape{};
    Values values{};
    std::map<std::size_t, std::int64_t> borrowed{};  // By axis.
  };
  struct Bound {
    std::int64_t extent;
    std::string by;
  };

  Status List(TensorId id, const InputOptions& options) {
    Tensor tensor = model_.Declared(id);
    const std::string name = tensor.name;
    if (tensor.is_initializer) return {};  // A weight listed as an input brings its own value.
    names_.insert(name);
    const auto found = model_.containers.find(name);
    const Container container = found != model_.containers.end() ? found->second : Container();
    OPLINE_LET(named, container.is_sequence || container.is_optional ? TensorsNamed(name, options)
                                                                     : std::int64_t{1});
    if (container.is_optional && named == 0) return {};
    const std::int64_t count = container.is_sequence ? std::max<std::int64_t>(named, 1) : 1;
    for (std::int64_t i = 0; i < count; ++i) {
      if (container.is_sequence) tensor.name = fmt::format("{}[{}]", name, i);
      order_.push_back(tensor.name);
      names_.insert(tensor.name);
      plans_[tensor.name] = {id, tensor, container.is_sequence ? name : ""};
      meanings_[tensor.name] = {tensor.name};
      if (container.is_sequence) meanings_[name].push_back(tensor.name);
    }
    return {};
  }

  // How many tensors the options give a container.
  Result<std::int64_t> TensorsNamed(const std::string& name, const InputOptions& options) const {
    std::int64_t count = 0;
    for (const std::vector<std::string>* list : {&options.shapes, &options.values}) {
      for (std::string_view text : *list) {
        if (text.starts_with(name + "=")) count = std::max<std::int64_t>(count, 1);
        if (!RemovePrefix(text, name + "[")) continue;
        const auto position = ParseNumber<std::int32_t>(text.substr(0, text.find(']')));
        count = std::max(count, position.value_or(0) + std::int64_t{1});
      }
    }
    const auto length = dims_.find(LengthName(name));
    if (length != dims_.end()) count = length->second.extent;
    if (count <= kLongestSequence && (count > 0 || length == dims_.end())) return count;
    return Error{fmt::format("the sequence '{}' cannot have {} tensors", name, count),
                 fmt::format("give it 1 to {}", kLongestSequence)};
  }

  // For names that an exporter made up.
  std::string DeclaredShapes() const {
    std::vector<std::string> parts;
    for (const TensorId id : graph_.subgraphs[kMainGraph].inputs) {
      const Tensor& tensor = graph_.tensors[id];
      parts.push_back(tensor.name + " is " +
                      DeclaredShape(tensor, tensor.type.shape.value_or(Shape())));
    }
    return Join(parts, "; ");
  }

  Status AddDim(const std::string& text) {
    Result<Assignment> parsed =
        Parse("--dim", text, model_.dimensions, "symbolic dimension", "128");
    if (!parsed && !model_.dimensions.empty() && !graph_.sample_shapes.empty())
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
    for (const std::string& name : meanings_[given.name])
      OPLINE_TRY(SetShape(plans_[name], *shape, "--shape " + text));
    return {};
  }

  Status AddValue(const std::string& text) {
    OPLINE_LET(given, Parse("--input", text, names_, "input", "FILE.npy"));
    for (const std::string& name : meanings_[given.name])
      OPLINE_TRY(SetValues(plans_[name], given.value, text));
    return {};
  }

  Status SetValues(Plan& plan, const std::string& value, const std::string& text) {
    const bool takes_texts = plan.tensor.type.data_type == "string";
    Values& values = plan.values = {};
    if (takes_texts && !value.ends_with(".npy")) values.text = value;
    if (!takes_texts) values.number = ParseElement(value);
    if (values.are_given()) return {};
    values.list = ParseElements(value).value_or(std::vector<Element>());
    if (values.are_given()) return FitList(plan, "--input " + text);
    OPLINE_LET(array, NpyArray::Open(value));
    if (array.holds_texts() != takes_texts) {
      return Error{fmt::format("--input {} holds {}, but the input is {}", text,
                               takes_texts ? "numbers" : "strings", plan.tensor.type.data_type),
                   takes_texts ? "save an array of strings" : "save an array of plain numbers"};
    }
    const Shape shape = array.shape();
    values.file = std::make_shared<NpyArray>(std::move(array));
    if (plan.shape && *plan.shape != shape) {
      return Error{fmt::format("--input {} holds {}, but --shape says {}", text, ShapeText(shape),
                               ShapeText(*plan.shape)),
                   "leave out --shape for that input"};
    }
    return SetShape(plan, shape, "--input " + text);
  }

  Status FitList(Plan& plan, const std::string& by) {
    const auto count = std::ssize(plan.values.list);
    const Shape declared =
        plan.shape.value_or(plan.tensor.type.shape.value_or(Shape{kUnknownExtent}));
    const Shape known = plan.tensor.type.shape ? KnownShape(plan) : declared;
    // Another input may have given a shared name a size that this one does not have.
    for (const Shape& pattern : {known, declared}) {
      if (const auto shape = WithCount(pattern, count)) return SetShape(plan, *shape, by);
    }
    return Error{fmt::format("{} has {}, but the input's shape is {}", by, Count(count, "value"),
                             ShapeText(known)),
                 "give one for each element, or one number for all"};
  }

  Status SetShape(Plan& plan, const Shape& shape, const std::string& by) {
    const Tensor& tensor = plan.tensor;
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

  std::int64_t SizeOf(const std::string& dim) const {
    if (dims_.contains(dim)) return dims_.at(dim).extent;
    std::map<std::string, std::int64_t> sizes;
    for (const std::string& symbol : model_.SymbolsOf(dim)) {
      if (batches_.contains(symbol)) sizes[symbol] = 1;
      if (dims_.contains(symbol)) sizes[symbol] = dims_.at(symbol).extent;
    }
    return sizes.empty() ? kUnknownExtent : EvaluateFormula(dim, sizes).value_or(kUnknownExtent);
  }

  Shape KnownShape(const Plan& plan) const {
    if (plan.shape) return *plan.shape;
    Shape shape = plan.tensor.type.shape.value_or(Shape());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) shape[axis] = SizeOf(ExtentName(plan.tensor, axis));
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
        if (const std::string dim = ExtentName(plan.tensor, axis); !dim.empty())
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

  // The symbols that are 1 in a formula, unless they are given.
  void FindBatches() {
    for (const auto& [name, plan] : plans_) {
      const std::size_t rank = plan.tensor.extent_names.size();
      for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::string dim = ExtentName(plan.tensor, axis);
        if (IsBatch(dim, axis, rank)) batches_.insert(dim);
        for (const std::string& symbol : model_.SymbolsOf(dim)) {
          if (Contains(AsciiLower(symbol), "batch")) batches_.insert(symbol);
        }
      }
    }
  }

  // The symbols that a dimension waits for, or itself.
  Result<std::vector<std::string>> WhatIsOpenIn(const std::string& dim) const {
    std::vector<std::string> symbols = model_.SymbolsOf(dim);
    if (symbols.empty()) return std::vector{dim};
    std::erase_if(symbols, [&](const std::string& symbol) {
      return dims_.contains(symbol) || batches_.contains(symbol);
    });
    if (!symbols.empty()) return symbols;
    return Error{
        fmt::format("with these sizes the dimension '{}' is negative or no whole number", dim),
        "give other sizes, or --dim " + ShellWord(dim + "=N")};
  }

  Status ResolveShapes() {
    FindBatches();
    std::vector<std::string> unknown;
    std::vector<std::string> remedies;
    const auto need = [&](const std::string& what, const std::string& remedy) {
      if (std::find(unknown.begin(), unknown.end(), what) != unknown.end()) return;
      unknown.push_back(what);
      remedies.push_back(remedy);
    };
    for (const std::string& name : order_) {
      Plan& plan = plans_[name];
      const Tensor& tensor = plan.tensor;
      OPLINE_TRY(CheckType(tensor));
      if (plan.shape) continue;
      Shape& shape = plan.shape.emplace(KnownShape(plan));
      bool needs_shape = !tensor.type.shape && !plan.values.are_given();
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const std::string dim = ExtentName(tensor, axis);
        if (shape[axis] >= 0) continue;
        if (IsBatch(dim, axis, shape.size()) && model_.SymbolsOf(dim).empty()) {
          shape[axis] = 1;
        } else if (dim.empty()) {
          needs_shape = true;
        } else {
          OPLINE_LET(open, WhatIsOpenIn(dim));
          for (const std::string& one : open)
            need("dimension '" + one + "'", "--dim " + ShellWord(one + "=N"));
        }
      }
      if (!needs_shape) continue;
      std::string pattern = tensor.type.shape ? ShapeText(shape) : "?x?";
      std::replace(pattern.begin(), pattern.end(), '?', 'N');
      const std::string& input = graph_.tensors[plan.id].name;
      need("the shape of '" + input + "'", "--shape " + ShellWord(input + "=" + pattern));
    }
    if (unknown.empty()) return {};
    return Error{fmt::format("the model leaves {} open, and any default would decide the result",
                             Join(unknown, ", ")),
                 "add " + Join(remedies, " ") + ", with the sizes that you use"};
  }

  static Status CheckType(const Tensor& tensor) {
    const std::string& type = tensor.type.data_type;
    if (type == "string" || FindElementType(type) != nullptr) return {};
    return Error{fmt::format("input '{}' has the type {}, which opline cannot feed", tensor.name,
                             type.empty() ? "(none)" : type),
                 "profile a program that runs it with 'opline record'"};
  }

  Status Fill(runner::Input& input, const std::vector<runner::Input>& all) {
    const Plan& plan = plans_[input.name];
    const ElementType* type = FindElementType(input.data_type);
    const Values& values = plan.values;
    const std::string text = values.text.value_or("text");
    const auto size =
        static_cast<std::int64_t>(type != nullptr ? type->size : sizeof(std::string) + text.size());
    const std::int64_t count = ElementCount(input.shape).value_or(kMaxInputBytes + 1);
    if (count > kMaxInputBytes / size) {
      return Error{fmt::format("input '{}' of shape {} is past the limit of 2 GiB", input.name,
                               ShapeText(input.shape)),
                   "choose smaller sizes"};
    }
    if (type == nullptr) {
      for (std::int64_t i = 0; i < count; ++i)
        input.texts.push_back(values.file ? values.file->TextAt(i) : text);
      return {};
    }
    ElementSource source = SyntheticValues(graph_, plan.id, input, all);
    if (values.number) source = [&](std::size_t) { return *values.number; };
    if (!values.list.empty()) source = [&](std::size_t i) { return values.list[i]; };
    if (values.file) source = [&](std::size_t i) { return values.file->At(i); };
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

  const Callable& model_;
  const Graph& graph_;
  std::vector<std::string> order_;
  std::set<std::string> names_;
  std::map<std::string, std::vector<std::string>> meanings_;  // The plans that a name stands for.
  std::map<std::string, Plan> plans_;
  std::map<std::string, Bound> dims_;
  std::set<std::string> batches_;
};

}  // namespace

Result<MadeInputs> MakeInputs(const Callable& model, const InputOptions& options) {
  InputMaker maker(model);
  OPLINE_TRY(maker.Take(options));
  return std::move(maker).Make();
}

Result<std::vector<SizedInput>> KnownShapes(const Callable& model, const InputOptions& options) {
  InputMaker maker(model);
  OPLINE_TRY(maker.Take(options));
  return maker.Known();
}

}  // namespace opline
