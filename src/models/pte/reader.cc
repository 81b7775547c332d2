#include "models/pte/reader.h"

#include <array>
#include <functional>
#include <set>

#include "models/flatbuffer.h"
#include "models/pte/partition.h"

namespace opline::pte {
namespace {

// The numbers of the schema's fields, and of its unions' members.
enum ProgramField { kPlans = 1, kInlineData = 3, kSegments = 4 };
enum PlanField { kName, kPlanValues = 2, kInputs, kOutputs, kChains, kOperators, kDelegates };
enum TensorField { kScalarType, kSizes = 2, kBuffer = 5, kAllocation, kDynamism = 8, kExtra };
enum ValueKind { kInt = 2, kTensor = 5, kIntList = 7, kTensorList = 10, kOptionalTensorList };
enum InstructionKind { kKernelCall = 1, kDelegateCall, kMove, kJumpIfFalse, kFree };

using Indices = std::vector<std::int32_t>;
// Given a delegate of XNNPACK's, and how many of those come before it. Empty if its data is gone.
using FindPartition =
    std::function<std::optional<std::string_view>(flat::Table delegate, std::size_t number)>;

template <typename List>
const auto& At(const List& list, std::int64_t index) {
  flat::File::Require(index >= 0 && index < std::ssize(list));
  return list[index];
}

class MethodReader {
 public:
  MethodReader(flat::File& file, flat::Table plan, Graph& graph, SubgraphId subgraph)
      : file_(file),
        plan_(plan),
        graph_(graph),
        subgraph_(subgraph),
        values_(file.Children(plan, kPlanValues)),
        operators_(file.Children(plan, kOperators)),
        delegates_(file.Children(plan, kDelegates)) {
    for (const flat::Table value : values_) contents_.push_back(file.Child(value, 1));
  }

  // Instructions may share a partition, so `allowance` limits how many of their bytes are read.
  void Read(const FindPartition& find_partition, std::size_t& allowance) {
    constexpr int kInstructions = 2;
    for (std::size_t i = 0; i < delegates_.size(); ++i) {
      if (file_.Text(delegates_[i], 0) != kXnnpackDelegate) continue;
      if (const auto tables = find_partition(delegates_[i], partitions_.size()))
        partitions_.emplace(i, *tables);
    }
    Subgraph& method = graph_.subgraphs[subgraph_];
    method.name = file_.Text(plan_, kName);
    const Indices inputs = file_.Values<std::int32_t>(plan_, kInputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (KindOf(inputs[i]) != kTensor) continue;
      const TensorId id = method.inputs.emplace_back(Current(inputs[i]));
      graph_.tensors[id].name = "input" + std::to_string(i);
      graph_.sample_shapes[id] = file_.Values<std::int32_t, Shape>(Content(inputs[i]), kSizes);
    }
    // The runtime numbers instructions within a chain, and no exporter writes a second.
    const std::vector<flat::Table> chains = file_.Children(plan_, kChains);
    flat::File::Require(chains.size() == 1);
    for (const flat::Table instruction : file_.Children(chains.front(), kInstructions)) {
      AddInstruction(instruction, allowance);
      ++instruction_;
    }
    for (const std::int32_t value : TensorsIn(file_.Values<std::int32_t>(plan_, kOutputs)))
      method.outputs.push_back(Current(value));
  }

 private:
  int KindOf(std::int64_t value) { return file_.Scalar<std::uint8_t>(At(values_, value), 0); }
  flat::Table Content(std::int64_t value) const { return At(contents_, value); }

  // With lists flattened.
  Indices TensorsIn(const Indices& values) {
    Indices tensors;
    for (const std::int32_t value : values) {
      const int kind = KindOf(value);
      if (kind == kTensor) tensors.push_back(value);
      if (kind != kTensorList && kind != kOptionalTensorList) continue;
      for (const std::int32_t item : file_.Values<std::int32_t>(Content(value), 0)) {
        if (item >= 0 && KindOf(item) == kTensor) tensors.push_back(item);
      }
    }
    return tensors;
  }

  TensorId AddTensor(TensorType type, bool is_constant) {
    return graph_.tensors.Add({.name = "t" + std::to_string(graph_.tensors.size()),
                               .type = std::move(type),
                               .subgraph = subgraph_,
                               .is_initializer = is_constant});
  }

  // A value that is written again becomes another tensor, so that each has one producer.
  TensorId Renew(std::int32_t value, bool may_be_constant = false) {
    constexpr int kLocation = 2;
    const flat::Table table = Content(value);
    auto shape = file_.Values<std::int32_t, Shape>(table, kSizes);
    // The file has only their upper bounds.
    if (file_.Scalar<std::int8_t>(table, kDynamism) != 0) std::ranges::fill(shape, kUnknownExtent);
    const bool has_data = file_.Scalar<std::uint32_t>(table, kBuffer) != 0 ||
                          file_.Scalar<std::int8_t>(file_.Child(table, kExtra), kLocation) != 0;
    const std::string type(ScalarTypeName(file_.Scalar<std::int8_t>(table, kScalarType)));
    return tensors_[value] =
               AddTensor({type, std::move(shape)},
                         may_be_constant && has_data && file_.Child(table, kAllocation) == nullptr);
  }

  TensorId Current(std::int32_t value) {
    const auto found = tensors_.find(value);
    return found != tensors_.end() ? found->second : Renew(value, true);
  }

  void AddLayer(Node layer) {
    std::vector<NodeId>& nodes = graph_.subgraphs[subgraph_].nodes;
    layer.subgraph = subgraph_;
    layer.index = static_cast<std::uint32_t>(nodes.size());
    layer.attributes.push_back({kInstruction, std::to_string(instruction_)});
    const NodeId id = nodes.emplace_back(graph_.nodes.Add(std::move(layer)));
    for (const TensorId output : graph_.nodes[id].outputs) graph_.tensors[output].producer = id;
  }

  void AddInstruction(flat::Table instruction, std::size_t& allowance) {
    const int kind = file_.Scalar<std::uint8_t>(instruction, 0);
    const flat::Table call = file_.Child(instruction, 1);
    flat::File::Require(kind >= kKernelCall && kind <= kFree);
    if (kind >= kMove) return AddLayer({.type = std::array{"move", "jump", "free"}[kind - kMove]});
    const auto index = file_.Scalar<std::int32_t>(call, 0);
    const Indices arguments = file_.Values<std::int32_t>(call, 1);
    if (kind == kKernelCall) return AddKernel(file_.Text(At(operators_, index), 0), arguments);
    const std::string backend = file_.Text(At(delegates_, index), 0);
    const auto partition = partitions_.find(index);
    if (partition == partitions_.end()) return AddClosedPartition(backend, arguments);
    flat::File::Require(partition->second.size() <= allowance);
    allowance -= partition->second.size();
    AddPartition(ReadPartition(partition->second), arguments);
  }

  // The last argument is the result. Unless it works in place, it is given that once before too.
  void AddKernel(std::string type, Indices arguments) {
    Node layer{.type = std::move(type)};
    const Indices results = arguments.empty() ? Indices() : TensorsIn({arguments.back()});
    if (!arguments.empty()) arguments.pop_back();
    const std::set<std::int32_t> written(results.begin(), results.end());
    for (const std::int32_t value : TensorsIn(arguments)) {
      if (!written.contains(value) || (tensors_.contains(value) && value == arguments.front()))
        layer.inputs.push_back(Current(value));
    }
    for (const std::int32_t value : results) layer.outputs.push_back(Renew(value));
    if (IsOneOf(layer.type, {"aten::avg_pool2d", "aten::max_pool2d_with_indices"}) &&
        KindOf(At(arguments, 1)) == kIntList) {
      Shape window = file_.Values<std::int64_t>(Content(arguments[1]), 0);
      for (std::int64_t& extent : window)
        extent = KindOf(extent) == kInt ? file_.Scalar<std::int64_t>(Content(extent), 0) : -1;
      layer.attributes.push_back({"kernel_size", ShapeText(window), true});
    }
    AddLayer(std::move(layer));
  }

  // Nothing says which arguments it writes, but nothing has written those before.
  void AddClosedPartition(const std::string& backend, const Indices& arguments) {
    Node layer{.type = backend, .attributes = {{kDelegate, backend, true}}};
    for (const std::int32_t value : TensorsIn(arguments)) {
      const bool is_known = tensors_.contains(value);
      const TensorId id = Current(value);
      (is_known || graph_.tensors[id].is_initializer ? layer.inputs : layer.outputs).push_back(id);
    }
    AddLayer(std::move(layer));
  }

  void AddPartition(Partition partition, const Indices& arguments) {
    if (partition.operations.empty())
      return AddClosedPartition(std::string(kXnnpackDelegate), arguments);
    const bool is_dynamic = std::ranges::any_of(TensorsIn(arguments), [&](std::int32_t value) {
      return file_.Scalar<std::int8_t>(Content(value), kDynamism) != 0;
    });
    std::vector<TensorId> ids(partition.values.size(), kNoTensor);
    const auto tensor = [&](std::size_t position, bool is_written) {
      const Partition::Value& value = partition.values[position];
      if (ids[position] != kNoTensor && !is_written) return ids[position];
      if (value.argument && !value.is_constant &&
          KindOf(At(arguments, *value.argument)) == kTensor) {
        const std::int32_t argument = arguments[*value.argument];
        return ids[position] = is_written ? Renew(argument) : Current(argument);
      }
      TensorType type = value.type;

      if (is_dynamic && !value.is_constant && type.shape)
        std::ranges::fill(*type.shape, kUnknownExtent);
      return ids[position] = AddTensor(std::move(type), value.is_constant && !is_written);
    };
    for (auto& [layer, inputs, outputs] : partition.operations) {
      for (const std::size_t input : inputs) layer.inputs.push_back(tensor(input, false));
      for (const std::size_t output : outputs) layer.outputs.push_back(tensor(output, true));
      layer.attributes.push_back({kDelegate, std::string(kXnnpackDelegate), true});
      AddLayer(std::move(layer));
    }
  }

  flat::File& file_;
  flat::Table plan_;
  Graph& graph_;
  SubgraphId subgraph_;
  std::vector<flat::Table> values_;
  std::vector<flat::Table> contents_;
  std::vector<flat::Table> operators_;
  std::vector<flat::Table> delegates_;
  std::map<std::int64_t, std::string_view> partitions_;  // By their delegates' positions.
  std::map<std::int32_t, TensorId> tensors_;             // What each value holds now.
  std::size_t instruction_ = 0;
};

Error DamagedProgram() {
  return {"it is a damaged or cut-off ExecuTorch program", "export, copy or download it again"};
}

// They lie behind the FlatBuffer, where its extended header says.
std::vector<std::string_view> SegmentsOf(std::string_view bytes, flat::File& file) {
  constexpr std::size_t kHeaderAt = 8, kBaseAt = 24;
  std::uint64_t base = 0;
  if (bytes.size() >= kBaseAt + sizeof(base) && bytes.substr(kHeaderAt, 2) == "eh")
    std::memcpy(&base, &bytes[kBaseAt], sizeof(base));
  std::vector<std::string_view> segments;
  for (const flat::Table segment : file.Children(file.Root(), kSegments)) {
    const auto offset = file.Scalar<std::uint64_t>(segment, 0);
    const auto size = file.Scalar<std::uint64_t>(segment, 1);
    flat::File::Require(size == 0 || (base <= bytes.size() && offset <= bytes.size() - base &&
                                      size <= bytes.size() - base - offset));
    segments.push_back(size == 0 ? std::string_view() : bytes.substr(base + offset, size));
  }
  return segments;
}

Graph ReadProgram(std::string_view bytes) {
  flat::File file(bytes);
  const std::vector<std::string_view> segments = SegmentsOf(bytes, file);
  const std::vector<flat::Table> inline_data = file.Children(file.Root(), kInlineData);
  const auto find_partition = [&](flat::Table delegate, std::size_t /*number*/) {
    const flat::Table place = file.Child(delegate, 1);
    const auto index = file.Scalar<std::uint32_t>(place, 1);
    if (file.Scalar<std::int8_t>(place, 0) != 0) return PartitionTables(At(segments, index));
    const auto* data = file.List<char>(At(inline_data, index), 0);
    return data != nullptr ? PartitionTables({data->data(), data->size()}) : std::string_view();
  };
  std::vector<flat::Table> plans = file.Children(file.Root(), kPlans);
  flat::File::Require(!plans.empty());
  std::stable_partition(plans.begin(), plans.end(),
                        [&](flat::Table plan) { return file.Text(plan, kName) == "forward"; });
  Graph graph;
  graph.format = kFormatName;
  std::size_t allowance = 64 * bytes.size();
  for (const flat::Table& plan : plans) {
    const SubgraphId id = &plan == plans.data() ? kMainGraph : graph.subgraphs.Add({});
    MethodReader(file, plan, graph, id).Read(find_partition, allowance);
  }
  return graph;
}

}  // namespace

bool HasIdentifier(std::string_view bytes) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  return bytes.size() >= 8 && bytes.substr(4, 2) == "ET" && is_digit(bytes[6]) &&
         is_digit(bytes[7]);
}

Result<Graph> ReadGraph(std::string_view file) {
  if (!HasIdentifier(file))
    return Error{"it is no ExecuTorch program", "write one from to_executorch().buffer"};
  if (const std::string version(file.substr(4, 4)); version != "ET12") {
    return Error{"its format is " + version + ", and opline reads ET12",
                 "export it with a current ExecuTorch, or update opline"};
  }
  try {
    return ReadProgram(file);
  } catch (const flat::Damaged&) {
    return DamagedProgram();
  }
}

Result<Graph> ReadMethod(const LoadedMethod& method) {
  try {
    flat::File file(method.program);
    const auto plan = static_cast<flat::Table>(method.plan);
    flat::File::Require(std::ranges::count(file.Children(file.Root(), kPlans), plan) > 0);
    Graph graph;
    const auto find_partition = [&](flat::Table,
                                    std::size_t number) -> std::optional<std::string_view> {
      if (method.partitions.empty()) return std::nullopt;
      return At(method.partitions, static_cast<std::int64_t>(number));
    };
    std::size_t allowance = SIZE_MAX;  // The runtime has taken it.
    MethodReader(file, plan, graph, kMainGraph).Read(find_partition, allowance);
    return graph;
  } catch (const flat::Damaged&) {
    return DamagedProgram();
  }
}

std::string_view ScalarTypeName(int number) {
  constexpr std::array<std::string_view, 30> kNames = {"uint8",
                                                       "int8",
                                                       "int16",
                                                       "int32",
                                                       "int64",
                                                       "float16",
                                                       "float32",
                                                       "float64",
                                                       "complex32",
                                                       "complex64",
                                                       "complex128",
                                                       "bool",
                                                       "int8",
                                                       "uint8",
                                                       "int32",
                                                       "bfloat16",
                                                       "",
                                                       "",
                                                       "",
                                                       "",
                                                       "",
                                                       "",
                                                       "",
                                                       "float8_e5m2",
                                                       "float8_e4m3fn",
                                                       "float8_e5m2fnuz",
                                                       "float8_e4m3fnuz",
                                                       "uint16",
                                                       "uint32",
                                                       "uint64"};
  return number >= 0 && number < std::ssize(kNames) ? kNames[number] : "";
}

}  // namespace opline::pte
