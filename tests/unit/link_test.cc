#include <gtest/gtest.h>

#include <map>

#include "app/link_models.h"
#include "app/runtimes.h"
#include "link/alignment.h"
#include "link/claims.h"
#include "link/layer_order.h"
#include "link/removed.h"
#include "link/source.h"

namespace opline::link {
namespace {

using Strings = std::vector<std::string>;

struct Op {
  std::string name;
  std::string type;
  Strings inputs;
  std::string output;
};

// Tensors that begin with "w" are weights, and the last operator's result is the graph's.
Graph GraphOf(const std::vector<Op>& ops) {
  Graph graph;
  std::map<std::string, TensorId> tensors;
  const auto tensor = [&](const std::string& name) {
    const auto [entry, is_new] = tensors.try_emplace(name);
    if (is_new) entry->second = graph.tensors.Add({.name = name, .is_initializer = name[0] == 'w'});
    return entry->second;
  };
  Subgraph& main = graph.subgraphs[kMainGraph];
  main.inputs = {tensor("x")};
  for (const Op& op : ops) {
    Node node{.name = op.name,
              .runtime_name = op.name,
              .type = op.type,
              .index = static_cast<std::uint32_t>(graph.nodes.size())};
    for (const std::string& input : op.inputs) node.inputs.push_back(tensor(input));
    const TensorId output = tensor(op.output);
    node.outputs = main.outputs = {output};
    graph.tensors[output].producer = main.nodes.emplace_back(graph.nodes.Add(node));
  }
  return graph;
}

Graph ConvBlock() {
  return GraphOf({{"conv", "Conv", {"x", "w1"}, "a"},
                  {"norm", "BatchNormalization", {"a", "w2"}, "b"},
                  {"relu", "Relu", {"b"}, "c"},
                  {"drop", "Dropout", {"c"}, "d"},
                  {"pool", "MaxPool", {"d"}, "y"}});
}

std::string NamesOf(const Graph& graph, const std::vector<NodeId>& layers) {
  Strings names;
  for (const NodeId id : layers) names.push_back(graph.nodes[id].name);
  return Join(names, " ");
}

Strings Described(const Graph& graph, const std::vector<RemovedLayer>& removed) {
  Strings lines;
  for (const auto& [layer, reason] : removed)
    lines.push_back(graph.nodes[layer].name + " " + reason);
  return lines;
}

// "conv relu", "~conv" if that is inferred, "for conv" if it is inserted, or "?".
std::string Described(const Graph& graph, StepKind kind, Link link,
                      const std::vector<NodeId>& layers) {
  if (kind == StepKind::kUnmapped) return "?";
  const char* prefix = link == Link::kInferred ? "~" : "";
  return (kind == StepKind::kInserted ? "for " : prefix) + NamesOf(graph, layers);
}

struct Traced {
  Strings nodes;
  Strings removed;
};

// With an optimizer whose ways of naming are unknown.
Traced Trace(const Graph& original, const Graph& executed) {
  const NameIndex names(original);
  const GraphPair graphs(original, executed, names);
  const Claims claims = ClaimLayers(graphs, PairGraphs(graphs));
  const IdVector<NodeId, bool> none(original.nodes.size(), false);
  IdVector<NodeId, bool> ran = none;
  Traced traced;
  for (const Claim& claim : claims.nodes) {
    traced.nodes.push_back(Described(original, claim.kind, claim.link, claim.layers));
    for (const NodeId id : claim.layers) ran[id] = true;
  }
  traced.removed = Described(original, ListRemoved(graphs, claims, ran, none));
  return traced;
}

// A profile of one model, whose steps ran in the order in which they are added.
struct OneModel {
  explicit OneModel(const std::string& runtime = "", Graph own_layers = {}) {
    profile.models.Add({.runtime = runtime, .graph = std::move(own_layers)});
  }

  void Add(const std::string& name, const std::string& type,
           const std::vector<NodeId>& layers = {}) {
    steps.push_back(
        profile.steps.Add({.name = name,
                           .type = type,
                           .order = static_cast<std::uint32_t>(steps.size()),
                           .kind = layers.empty() ? StepKind::kUnmapped : StepKind::kLayer,
                           .layers = layers}));
  }
  Model& model() { return profile.models[ModelId{0}]; }
  ModelSteps subject() { return {profile, model(), steps, inputs}; }

  Status LinkTo(Graph file, std::optional<Graph> executed = std::nullopt) {
    const Linker& linker = FindRuntime(model().runtime)->linkers.front();
    return LinkModel(subject(), LinkTarget{&linker, std::move(file), std::move(executed)});
  }
  Strings Links() {
    Strings links;
    for (const Step& step : profile.steps)
      links.push_back(Described(model().graph, step.kind, step.link, step.layers));
    return links;
  }
  Strings Removed() { return Described(model().graph, model().removed); }

  Profile profile;
  std::vector<StepId> steps;
  RunInputs inputs;
};

TEST(Dataflow, AFusedNodeClaimsTheLayersBetweenItsInputsAndOutputs) {
  const Traced traced =
      Trace(ConvBlock(),
            GraphOf({{"n1", "FusedConv", {"x", "w9"}, "c"}, {"pool", "MaxPool", {"c"}, "y"}}));
  EXPECT_EQ(traced.nodes, (Strings{"conv norm relu", "pool"}));
  EXPECT_EQ(traced.removed, Strings{"drop eliminated"});
}

TEST(Dataflow, ALayoutChangeIsInsertedForTheLayerThatItServes) {
  const Graph original =
      GraphOf({{"first", "Conv", {"x", "w1"}, "a"}, {"last", "Conv", {"a", "w2"}, "y"}});
  const Traced traced = Trace(original, GraphOf({{"in", "ReorderInput", {"x"}, "t1"},
                                                 {"n1", "Conv", {"t1", "w1"}, "t2"},
                                                 {"n2", "Conv", {"t2", "w2"}, "t3"},
                                                 {"out", "ReorderOutput", {"t3"}, "y"}}));
  EXPECT_EQ(traced.nodes, (Strings{"for first", "first", "last", "for last"}));
  EXPECT_EQ(traced.removed, Strings{});
}

TEST(Dataflow, EachLayerThatIsGoneHasItsReason) {
  const Graph original = GraphOf({{"turn", "Transpose", {"w1"}, "k"},
                                  {"product", "MatMul", {"x", "k"}, "a"},
                                  {"tanh", "Tanh", {"a"}, "b"},
                                  {"twin", "Tanh", {"a"}, "c"},
                                  {"dead", "Exp", {"a"}, "d"},
                                  {"sum", "Add", {"b", "c"}, "y"}});
  const Traced traced = Trace(original, GraphOf({{"product", "MatMul", {"x", "w9"}, "a"},
                                                 {"tanh", "Tanh", {"a"}, "b"},
                                                 {"sum", "Add", {"b", "b"}, "y"}}));
  EXPECT_EQ(traced.nodes, (Strings{"product", "tanh", "sum"}));
  EXPECT_EQ(traced.removed, (Strings{"turn folded", "twin merged", "dead unused"}));
}

TEST(Dataflow, ALongChainWithoutNamesIsTracedLayerByLayer) {
  constexpr int kLayers = 1000;
  std::vector<Op> written, renamed;
  Strings expected;
  for (int i = 0; i < kLayers; ++i) {
    const auto tensor = [](const char* prefix, int at) {
      return at == 0 ? "x" : (at == kLayers ? "y" : prefix + std::to_string(at));
    };
    const char* type = i % 2 == 0 ? "Tanh" : "Exp";
    written.push_back({expected.emplace_back("layer" + std::to_string(i)),
                       type,
                       {tensor("a", i)},
                       tensor("a", i + 1)});
    renamed.push_back({"", type, {tensor("b", i)}, tensor("b", i + 1)});
  }
  EXPECT_EQ(Trace(GraphOf(written), GraphOf(renamed)).nodes, expected);
}

TEST(Names, OneThatTwoLayersShareFindsNeither) {
  const Graph graph = GraphOf(
      {{"same", "Relu", {"x"}, "a"}, {"same", "Relu", {"a"}, "b"}, {"own", "Relu", {"b"}, "y"}});
  const NameIndex names(graph);
  EXPECT_EQ(names.FindNode("same", "Relu", kMainGraph), std::nullopt);
  EXPECT_EQ(names.FindNode("absent", "Relu", kMainGraph), std::nullopt);
  EXPECT_EQ(names.FindNode("own", "Relu", kMainGraph), NodeId{2});
  EXPECT_EQ(names.FindTensor("b", kMainGraph), graph.nodes[NodeId{1}].Output(0));
}

TEST(Names, InACallAreFoundOnlyFromThatCall) {
  Graph graph = GraphOf({{"first", "Block", {"x"}, "a"}, {"second", "Block", {"a"}, "y"}});
  for (const NodeId caller : {NodeId{0}, NodeId{1}}) {
    const SubgraphId call = graph.subgraphs.Add({.parent = caller, .is_call = true});
    graph.nodes.Add({.runtime_name = "inner", .subgraph = call});
  }
  const NameIndex names(graph);
  EXPECT_EQ(names.FindNode("inner", "", kMainGraph), std::nullopt);
  EXPECT_EQ(names.FindNode("inner", "", SubgraphId{1}), NodeId{2});
  EXPECT_EQ(names.FindNode("inner", "", SubgraphId{2}), NodeId{3});
}

TEST(Twins, AreEqualOperatorsOnEqualInputs) {
  Graph graph = GraphOf({{"", "Add", {"x", "w"}, "a"},
                         {"", "Mul", {"x", "w"}, "b"},
                         {"", "Add", {"x", "w"}, "c"},
                         {"", "Elu", {"a"}, "d"},
                         {"", "Elu", {"c"}, "e"},
                         {"", "Elu", {"c"}, "y"}});
  graph.nodes[NodeId{5}].attributes.push_back({"alpha", 2.0});
  const Dataflow flow(graph);
  Strings twins;
  for (const Node& node : graph.nodes)
    twins.push_back(graph.tensors[flow.twin[node.Output(0)]].name);
  EXPECT_EQ(twins, (Strings{"a", "b", "a", "d", "d", "y"}));
}

TEST(LayerOrder, TheProductComesFirstAndTheRestAsWritten) {
  const Graph graph = GraphOf({{"pad", "Pad", {"x"}, "a"},
                               {"conv", "Conv", {"a", "w"}, "b"},
                               {"relu", "Relu", {"b"}, "y"}});
  Step step{.kind = StepKind::kLayer, .layers = {NodeId{2}, NodeId{0}, NodeId{1}}};
  OrderLayers(graph, step);
  EXPECT_EQ(NamesOf(graph, step.layers), "conv pad relu");
  step.kind = StepKind::kInserted;
  OrderLayers(graph, step);
  EXPECT_EQ(NamesOf(graph, step.layers), "conv");
}

TEST(Alignment, PairsOnlyWhatEveryBestAlignmentAgreesOn) {
  const auto align = [](const std::vector<std::size_t>& rows,
                        const std::vector<std::size_t>& columns) {
    return AlignSequences(rows, columns, {{1, 0, 0}, {0, 1, 0}, {0, 0, 6}});
  };
  EXPECT_EQ(align({0, 2}, {0, 1, 2}), (AlignedPairs{0, 2}));
  EXPECT_EQ(align({0, 2}, {0, 0, 2}), (AlignedPairs{std::nullopt, 2}));
  EXPECT_EQ(align({0, 0, 2}, {0, 2}), (AlignedPairs{std::nullopt, std::nullopt, 1}));
  EXPECT_EQ(align({0, 1, 2}, {2, 0, 1}), (AlignedPairs{std::nullopt, std::nullopt, 0}));
  EXPECT_EQ(align({1}, {}), AlignedPairs{std::nullopt});
}

TEST(OwnLayers, AreMovedToTheFilesByTheirNames) {
  OneModel one("", GraphOf({{"conv", "Convolution", {"x"}, "a"},
                            {"c", "ReLU", {"a"}, "b"},
                            {"pool/max", "Pooling", {"b"}, "y"}}));
  one.Add("first", "", {NodeId{0}});
  one.Add("second", "", {NodeId{1}});
  ASSERT_TRUE(LinkToSource(one.subject(), ConvBlock()));
  EXPECT_EQ(one.Links(), (Strings{"conv", "~norm relu"}));
  EXPECT_EQ(one.Removed(), (Strings{"drop eliminated", "pool not run"}));
}

TEST(OwnLayers, StayIfTheFileIsAnotherModels) {
  OneModel one("", GraphOf({{"dense", "Gemm", {"x"}, "y"}}));
  one.Add("only", "", {NodeId{0}});
  EXPECT_FALSE(LinkToSource(one.subject(), ConvBlock()));
  EXPECT_EQ(one.Links(), Strings{"dense"});
  EXPECT_EQ(one.model().warnings.size(), 1U);
}

TEST(OnnxRuntimeLinker, WithoutTheExecutedGraphInfersFusionsFromNames) {
  OneModel one("onnxruntime");
  one.Add("c_nchwc", "Conv");
  one.Add("ReorderOutput", "ReorderOutput");
  one.Add("pool", "MaxPool");
  one.Add("stranger", "Einsum");
  ASSERT_TRUE(one.LinkTo(ConvBlock()));
  EXPECT_EQ(one.Links(), (Strings{"~conv norm relu", "for ", "pool", "?"}));
}

TEST(OnnxRuntimeLinker, WithItFindsEvenStepsWithoutNames) {
  OneModel one("onnxruntime");
  one.Add("fused conv", "FusedConv");
  one.Add("MaxPool_4", "MaxPool");
  ASSERT_TRUE(one.LinkTo(ConvBlock(), GraphOf({{"fused conv", "FusedConv", {"x", "w9"}, "c"},
                                               {"", "MaxPool", {"c"}, "y"}})));
  EXPECT_EQ(one.Links(), (Strings{"conv norm relu", "pool"}));
  EXPECT_EQ(one.model().warnings, Strings{});
}

TEST(OnnxRuntimeLinker, RefusesTheExecutedGraphOfAnotherModel) {
  EXPECT_FALSE(OneModel("onnxruntime").LinkTo(ConvBlock(), GraphOf({{"n", "Relu", {"x"}, "z"}})));
}

Graph MobileBlock() {
  return GraphOf({{"pad", "PAD", {"x", "w0"}, "a"},
                  {"conv", "CONV_2D", {"a", "w1"}, "b"},
                  {"relu", "RELU", {"b"}, "c"},
                  {"top", "TOPK_V2", {"c"}, "d"},
                  {"soft", "SOFTMAX", {"d"}, "y"}});
}

// A runtime's own layer, which says only where its operator is.
Graph LayerAt(std::uint32_t index, const std::string& name, const std::string& type) {
  Graph graph;
  graph.nodes.Add({.name = name, .type = type, .index = index});
  return graph;
}

TEST(LiteRtLinker, AlignsDelegatedStepsAroundAnOperatorThatRanAlone) {
  OneModel one("TFLite", LayerAt(3, "", "TOPK_V2"));
  one.Add("Delegate/Convolution (NHWC, F32) IGEMM:0", "");
  one.Add("TOPK_V2:3", "TOPK_V2", {NodeId{0}});
  one.Add("Delegate/Softmax (NC, F32):0", "");
  ASSERT_TRUE(one.LinkTo(MobileBlock()));
  EXPECT_EQ(one.Links(), (Strings{"~conv pad relu", "top", "~soft"}));
  EXPECT_EQ(one.Removed(), Strings{});
}

TEST(LiteRtLinker, RefusesAFileWithAnotherOperatorAtThatPosition) {
  OneModel one("TFLite", LayerAt(1, "", "TOPK_V2"));
  one.Add("TOPK_V2:1", "TOPK_V2", {NodeId{0}});
  EXPECT_FALSE(one.LinkTo(MobileBlock()));
}

TEST(ArmNnLinker, GoesByThePositionInALayersName) {
  for (const auto& [name, link] :
       {std::pair{"Conv2D:0:1", "conv"}, {"added by the runtime", "?"}}) {
    OneModel one("ArmNN", LayerAt(1, name, "Convolution2d"));
    one.Add(name, "", {NodeId{0}});
    ASSERT_TRUE(one.LinkTo(MobileBlock()));
    EXPECT_EQ(one.Links(), Strings{link});
  }
  OneModel other("ArmNN", LayerAt(2, "Conv2D:0:2", "Convolution2d"));
  other.Add("Conv2D:0:2", "", {NodeId{0}});
  EXPECT_FALSE(other.LinkTo(MobileBlock()));
}

TEST(Resolve, IsCalledByAliasAndChangesNothingTheSecondTime) {
  OneModel one("ggml", GraphOf({{"product", "MUL_MAT", {"ffn.weight", "tokens"}, "y"}}));
  one.model().graph.subgraphs[kMainGraph].inputs.clear();
  one.model().properties["graph"] = "ggml";
  one.Add("product", "MUL_MAT", {NodeId{0}});
  for (int time = 0; time < 2; ++time) {
    ASSERT_TRUE(LinkModels(one.profile, {}, {}));
    const Graph& graph = one.model().graph;
    EXPECT_TRUE(graph.tensors[graph.nodes[NodeId{0}].Input(0)].is_initializer);
    EXPECT_EQ(graph.subgraphs[kMainGraph].inputs.size(), 2U);  // "x" and "tokens".
  }
}

}  // namespace
}  // namespace opline::link
