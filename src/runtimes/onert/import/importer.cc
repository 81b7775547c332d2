#include "runtimes/onert/import/importer.h"

#include <re2/re2.h>

#include <map>

#include "base/strings.h"
#include "kit/import/trace_events/spans.h"
#include "runtimes/onert/abi/api.h"
#include "runtimes/onert/import/training.h"

namespace opline::onert {
namespace {

enum Argument { kSession, kModel, kSubgraph, kFirstShape };
constexpr std::array<std::string_view, 9> kArguments = {
    "session",       "model",         "subgraph",      "input_shape_0", "input_shape_1",
    "input_shape_2", "input_shape_3", "input_shape_4", "input_shape_5"};

// "shape(1 56 56 32)". A scalar's is ")".
std::optional<Shape> ReadShape(std::string_view text) {
  if (!RemoveSuffix(text, ")")) return std::nullopt;
  Shape shape;
  if (!RemovePrefix(text, "shape(") || text.empty()) return shape;
  for (const std::string_view extent : Split(text, " "))
    shape.push_back(ParseNumber<std::int64_t>(extent).value_or(kUnknownExtent));
  return shape;
}

std::uint32_t IndexOf(std::string_view argument, std::string_view label, const RE2& in_label) {
  std::uint32_t index = 0;
  RE2::PartialMatch(label, in_label, &index);
  return ParseNumber<std::uint32_t>(argument).value_or(index);
}

class OneReader {
 public:
  Result<Profile> Read(ByteStream& input) && {
    OPLINE_LET(damage, trace_events::Read(input, kArguments, [&](const trace_events::Event& event) {
                 pairer_.Add(event, [&] { return Identify(event); });
               }));
    damage.cut_off = damage.cut_off || damage.left_open;
    damage.NoteIn(profile_);
    std::vector<TimedInterval> intervals;
    for (const trace_events::Span& span : pairer_.Finish(profile_)) {
      const auto& what = kinds_[span.what];
      if (!what) continue;
      const auto* step = std::get_if<StepId>(&*what);
      const ModelId model =
          step != nullptr ? profile_.steps[*step].model : std::get<ModelId>(*what);
      // A track is a label, not a thread. Only a parallel executor has a thread for each backend,
      // and then the overlaps get threads of their own.
      const bool is_apart = step != nullptr && profile_.models[model].graph.subgraphs.size() == 1;
      const std::uint32_t backend = is_apart ? backends_.Of(profile_.steps[*step].backend) : 0;
      intervals.push_back(
          {static_cast<std::uint32_t>(model) << 8 | backend, span.begin, span.end, *what});
    }
    if (profile_.steps.empty() || intervals.empty())
      return Error{"it holds no operation",
                   "run the model with TRACING_MODE=1, and let the program end"};
    TellPassesApart(intervals, profile_);
    AddTimeline(std::move(intervals), Nanos(0), profile_);
    return std::move(profile_);
  }

 private:
  using What = std::optional<std::variant<ModelId, StepId>>;

  std::uint32_t Identify(const trace_events::Event& event) {
    const std::uint32_t number =
        keys_.Of(Join(std::array{event.thread, event.name, event.arguments[kSession],
                                 event.arguments[kModel], event.arguments[kSubgraph]},
                      "\n"));
    if (number == kinds_.size()) kinds_.push_back(Describe(event));
    return number;
  }

  What Describe(const trace_events::Event& event) {
    static const RE2 session_label(R"(\$(\d{1,9}) sess)"), model_label(R"(#(\d{1,9}) model)"),
        subgraph_label(R"(\$(\d{1,9}) subg)");
    static const RE2 operation(R"([@$](\d{1,9}) (\S+)(?: \(\d+\))?)", RE2::Latin1);
    constexpr std::uint32_t kMostSubgraphs = 4096;
    const std::pair key(IndexOf(event.arguments[kSession], event.thread, session_label),
                        IndexOf(event.arguments[kModel], event.thread, model_label));
    const auto [entry, is_new] = models_.try_emplace(key);
    if (is_new) entry->second = profile_.models.Add({.runtime = "onert"});
    const std::uint32_t subgraph =
        IndexOf(event.arguments[kSubgraph], event.thread, subgraph_label);
    // The span of another subgraph lies within the If or While that runs it.
    if (event.name.ends_with(" subg") || event.name.ends_with(" subgraph") || event.name == "Graph")
      return subgraph == 0 ? What(entry->second) : std::nullopt;

    const std::size_t comma = event.thread.rfind(", ");
    Step step{.model = entry->second,
              .name = std::string(event.name),
              .backend = std::string(
                  comma == std::string_view::npos ? event.thread : event.thread.substr(comma + 2))};
    step.launch_only = OnlyLaunches(step.backend);
    Node layer{.name = step.name, .subgraph = SubgraphId{subgraph}};
    if (RE2::FullMatch(event.name, operation, &layer.index, &layer.type) &&
        subgraph < kMostSubgraphs) {
      step.type = layer.type;
      step.kind = IsAddedOperation(step.type) ? StepKind::kInserted : StepKind::kLayer;
      if (step.kind == StepKind::kLayer)
        step.layers = {AddLayer(std::move(layer), event, step.model)};
      if (IsLoss(step.type)) step.work = Work();
    }
    return profile_.steps.Add(std::move(step));
  }

  NodeId AddLayer(Node layer, const trace_events::Event& event, ModelId model) {
    Graph& graph = profile_.models[model].graph;
    const auto [entry, is_new] = layers_.try_emplace({model, layer.subgraph, layer.index});
    if (!is_new) return entry->second;
    for (std::size_t i = kFirstShape; i < kArguments.size() && !event.arguments[i].empty(); ++i)
      layer.inputs.push_back(graph.tensors.Add({.type = {"", ReadShape(event.arguments[i])}}));
    const SubgraphId subgraph = layer.subgraph;
    while (graph.subgraphs.size() <= static_cast<std::size_t>(subgraph)) graph.subgraphs.Add({});
    return entry->second =
               graph.subgraphs[subgraph].nodes.emplace_back(graph.nodes.Add(std::move(layer)));
  }

  Profile profile_;
  trace_events::SpanPairer pairer_;
  trace_events::Interner keys_;
  trace_events::Interner backends_;
  std::vector<What> kinds_;  // By key.
  std::map<std::pair<std::uint32_t, std::uint32_t>, ModelId> models_;
  std::map<std::tuple<ModelId, SubgraphId, std::uint32_t>, NodeId> layers_;
};

}  // namespace

bool IsOneTrace(std::string_view first_bytes) {
  static const RE2 track(R"("tid"\s*:\s*"[^"]*\$\d+ subg)", RE2::Latin1);
  return trace_events::LooksLikeTrace(first_bytes) && RE2::PartialMatch(first_bytes, track);
}

std::string_view AdviseOnSummary(std::string_view first_bytes) {
  static const RE2 summary(R"("Execution_Data"\s*:|# Session: \d+, )", RE2::Latin1);
  return RE2::PartialMatch(first_bytes, summary)
             ? "it is one of ONE's summaries: give trace.chrome.json, which lies beside it"
             : "";
}

Result<Profile> ReadOneTrace(ByteStream& input) { return OneReader().Read(input); }

}  // namespace opline::onert
