#include "exporters/report_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/dimensions.h"
#include "base/strings.h"
#include "exporters/inside_words.h"
#include "exporters/words.h"

namespace opline {
namespace {

using Role = Grid::Role;

// "q4_K 4096x4096", where a file may store them in many ways.
std::string WeightsText(const Model& model, const Node& layer) {
  if (!model.has_weight_formats) return "";
  const Tensor& weights = model.graph.tensors[layer.Input(layer.facts.weight_input)];
  return weights.is_initializer
             ? weights.type.data_type + " " + ShapeText(weights.type.shape.value_or(Shape()))
             : "";
}

// A quantizer may give some blocks more bits than the others.
std::string WeightsOfPattern(const Report& report, const Row& row) {
  std::set<std::string> texts, types;
  for (const StepId id : row.steps) {
    const Step& step = report.profile.steps[id];
    if (step.kind != StepKind::kLayer || step.layers.empty()) continue;
    const std::string text =
        WeightsText(report.model, report.model.graph.nodes[step.layers.front()]);
    if (!text.empty()) texts.insert(text), types.insert(text.substr(0, text.find(' ')));
  }
  return Join(texts.size() > 1 ? types : texts, ", ");
}

// "brgconv_avx512 bfloat16", of the row's main step.
std::string KernelText(const Report& report, const Row& row) {
  const Step* main = nullptr;
  for (const StepId id : row.steps) {
    const Step& step = report.profile.steps[id];
    if (main == nullptr || main->kind != StepKind::kLayer || link::IsProduct(step.type))
      main = &step;
  }
  if (main == nullptr || !(row.kind || row.blocks) || row.kernel) return "";
  return main->kernel + (main->kernel.empty() ? "" : " ") + main->precision;
}

void AddIdentity(const Report& report, const Row& row, GridBuilder& grid) {
  const Graph& graph = report.model.graph;
  const Node* layer = row.kind == StepKind::kLayer ? &graph.nodes[row.layers.front()] : nullptr;
  const bool is_layer_row = layer != nullptr && report.by == Grouping::kLayer;
  const bool steps_only = report.by == Grouping::kLayer && graph.nodes.empty();
  std::string index;
  if (layer != nullptr)
    index = layer->subgraph == kMainGraph ? std::to_string(layer->index)
                                          : graph.Address(row.layers.front());
  const std::optional<Shape>& shape = row.output;
  std::vector<std::string> notes;
  if (row.kind && layer == nullptr && !(graph.nodes.empty() && row.kind == StepKind::kUnmapped))
    notes.emplace_back(KindName(*row.kind));
  if (row.link == Link::kInferred) notes.emplace_back("inferred");
  if (row.launch_only) notes.emplace_back("launch only");
  if (row.blocks && row.blocks->odd)
    notes.push_back(
        fmt::format("block {}: {:.1f}x", row.blocks->odd->block, row.blocks->odd->ratio));

  grid.Cell("#", Role::kIndex, index);
  grid.Cell(
      GroupingName(steps_only ? (row.kernel ? Grouping::kKernel : Grouping::kStep) : report.by),
      Role::kName,
      row.subtree ? row.subtree->label : (is_layer_row ? TitleOf(row, graph) : row.name));
  grid.Cell("Blocks", Role::kCalls, row.blocks ? std::to_string(row.blocks->count) : "");
  grid.Cell("Type", row.blocks ? Role::kShape : Role::kType,
            is_layer_row ? TypeWithMembers(row, graph)
                         : ((row.kind || row.blocks) && row.type != row.name ? row.type : ""));
  grid.Cell("Output", Role::kShape, shape ? ShapeText(*shape) : "");
  grid.Cell("Weights", Role::kType,
            is_layer_row ? WeightsText(report.model, *layer)
                         : (row.blocks ? WeightsOfPattern(report, row) : ""));
  grid.Cell("Runs as", Role::kShape, KernelText(report, row));
  grid.Cell("Code", Role::kNote, row.subtree ? "" : CodeCell(row.code));
  grid.Cell("Backend", Role::kNote,
            row.kind && report.layers_by_backend.size() > 1 ? row.backend : "");
  grid.Cell("Size", Role::kShape, row.kernel ? SizeText(row.launches) : "");
  grid.Cell("Note", Role::kNote, Join(notes, ", "));
}

// A module's row shows the time of all below it, so its own amounts would only mislead.
void AddAmounts(const Report& report, const Row& row, double runs, GridBuilder& grid) {
  const auto per_run = [&](std::optional<Nanos> time) {
    return time > Nanos(0) ? DurationText(static_cast<double>(time->count()) / runs) : "";
  };
  const double calls = static_cast<double>(row.calls) / runs;
  grid.Cell(
      "Calls", Role::kCalls,
      report.by == Grouping::kPattern ? "" : fmt::format("{:.{}g}", calls, calls < 1 ? 2 : 6));
  for (std::size_t i = 0; i < row.counters.size(); ++i) {
    const CounterSummary& summary = report.counters.summaries[i];
    const bool absolute = summary.counter->absolute;
    const std::optional<double> value = row.counters[i].Value(absolute);
    grid.Cell(summary.key, Role::kNumber,
              value ? QuantityText(*value / (absolute ? 1 : runs), summary.counter->unit) : "");
  }
  grid.Cell("Allocated", Role::kNumber,
            row.allocated_bytes > 0U
                ? QuantityText(static_cast<double>(*row.allocated_bytes) / runs, "bytes")
                : "");
  const bool is_kernel = report.by == Grouping::kKernel;
  const bool shows_both = report.accounting.device && !is_kernel && report.by != Grouping::kThread;
  const std::optional<double> imbalance = row.jobs.imbalance();
  grid.Cell("Workers", Role::kNumber, is_kernel ? "" : per_run(row.jobs.busy()));
  grid.Cell("Imbalance", Role::kNumber, imbalance ? fmt::format("{:.2f}x", *imbalance) : "");
  grid.Cell("Queued", Role::kNumber, is_kernel ? per_run(row.launches.since_queued) : "");
  grid.Cell("Wait", Role::kNumber, per_run(row.wait));
  grid.Cell("Host", Role::kNumber, shows_both ? per_run(row.host) : "");
  grid.Cell("Device", Role::kNumber, shows_both ? per_run(row.device) : "");
}

void AddCost(const Report& report, const Row& row, GridBuilder& grid) {
  const auto number = [](std::optional<double> value, double unit) {
    if (!(value > 0)) return std::string();
    const double shown = *value / unit;
    return shown < 0.005
               ? "<0.01"
               : fmt::format("{:.{}f}", shown, shown >= 99.95 ? 0 : (shown >= 0.995 ? 1 : 2));
  };
  const std::optional<double> headroom = row.headroom_ns();
  grid.Cell("GFLOP/s", Role::kRate, number(row.PerSecond(row.cost.flops), 1e9));
  grid.Cell("GB/s", Role::kDetail, number(row.PerSecond(row.cost.bytes), 1e9));
  grid.Cell("Weight GB/s", Role::kRate,
            report.model.has_weight_formats || !report.tokens.empty()
                ? number(row.PerSecond(row.cost.weight_bytes), 1e9)
                : "");
  grid.Cell("FLOP/B", Role::kDetail, number(row.cost.intensity(), 1));
  grid.Cell("Bound", Role::kBound, std::string(row.cost.bound ? BoundName(*row.cost.bound) : ""));
  grid.Cell("Headroom", Role::kRate, headroom ? DurationText(*headroom) : "");
}

std::string ExponentText(double exponent) {
  return fmt::format("n^{:.1f}", std::abs(exponent) < 0.05 ? 0.0 : exponent);
}

Grid GrowthGrid(const Report& report) {
  if (!report.growth || (report.by != Grouping::kLayer && report.by != Grouping::kPattern))
    return {};
  const auto& [dimension, ranges, exponent] = *report.growth;
  const bool is_context = dimension == kContextDimension;
  // So few more tokens change nothing that noise would not hide.
  if (is_context && ranges.back().most < ranges.front().least + 16) return {};
  const std::string title = is_context ? "Context" : dimension;
  GridBuilder grid;
  for (const LatencyGrowth::Range& range : ranges) {
    grid.Row(0, range.wall.median);
    grid.Cell(exponent ? fmt::format("{} ({})", title, ExponentText(*exponent)) : title,
              Role::kName,
              range.least == range.most ? std::to_string(range.most)
                                        : fmt::format("{} to {}", range.least, range.most));
    grid.Cell("Runs", Role::kNumber, std::to_string(range.runs));
    grid.Cell("Median", Role::kNumber, DurationText(range.wall.median));
    grid.Cell("Spread", Role::kSpread, SpreadText(range.wall));
  }
  return std::move(grid).Finish();
}

Page PageOf(const Profile& profile, const Pipeline& pipeline) {
  constexpr std::size_t kMostNamed = 8;
  const auto number = [](Nanos time) { return static_cast<double>(time.count()); };
  const auto share = [&](Nanos time) {
    return PercentText(number(time) / std::max(number(pipeline.span), 1.0));
  };
  GridBuilder grid;
  for (const ScopeRow& row : pipeline.rows) {
    const bool has_time = row.per_call || row.kind == ScopeRow::Kind::kOutsideModels;
    grid.Row(row.depth, number(row.total));
    grid.Cell("Scope or model", Role::kName, row.name);
    grid.Cell("Calls", Role::kNumber, row.calls > 0 ? std::to_string(row.calls) : "");
    grid.Cell("Median", Role::kMedian, row.per_call ? DurationText(row.per_call->median) : "");
    grid.Cell("Total", Role::kNumber, has_time ? DurationText(number(row.total)) : "");
    grid.Cell("Share", Role::kNumber, has_time ? share(row.total) : "");
  }
  std::vector<std::string> shares;
  for (const auto& [model, time] : pipeline.models) {
    if (shares.size() < kMostNamed)
      shares.push_back(profile.models[model].name + " " + share(time));
  }
  if (pipeline.models.size() > kMostNamed) shares.emplace_back("...");
  shares.push_back("outside any model " + share(pipeline.outside_models));
  Page page{{{"Pipeline",
              fmt::format("{} in {}, with their warm-up", Count(pipeline.models.size(), "model"),
                          DurationText(number(pipeline.span)))}},
            {std::move(grid).Finish()},
            {{"Wall time", Join(shares, ", ")}}};
  if (pipeline.hidden_rows > 0)
    page.footer.emplace_back("Not shown",
                             Count(pipeline.hidden_rows, "row") + " (--top 0 lifts the limit)");
  return page;
}

Grid ScopeGrid(const Report& report) {
  GridBuilder grid;
  for (const ScopeRow& scope : report.scopes) {
    const auto known = [&](double nanoseconds) {
      return scope.per_call ? DurationText(nanoseconds) : "";
    };
    const Stats stats = scope.per_call.value_or(Stats());
    grid.Row(scope.depth, static_cast<double>(scope.total.count()));
    grid.Cell("Scope", Role::kName, scope.name);
    grid.Cell("Calls", Role::kNumber, scope.calls > 0 ? std::to_string(scope.calls) : "");
    grid.Cell("Median", Role::kMedian, known(stats.median));
    grid.Cell("Mean", Role::kNumber, known(stats.mean));
    grid.Cell("Spread", Role::kSpread, SpreadText(stats));
    grid.Cell("Self", Role::kNumber, known(static_cast<double>(scope.self.count())));
    grid.Cell("Total", Role::kNumber, known(static_cast<double>(scope.total.count())));
    grid.Cell(
        "In warm-up", Role::kNumber,
        scope.warmup > Nanos(0) ? DurationText(static_cast<double>(scope.warmup.count())) : "");
  }
  return std::move(grid).Finish();
}

}  // namespace

Grid RowGrid(const Report& report) {
  const auto runs = report.selection.divisor();
  const bool averages = report.selection.averages.has_value();
  // Of threads, and where there are no single runs to compare, the times stand as measured.
  const bool is_typical = report.by != Grouping::kThread && report.selection.has_runs;
  const double wall = is_typical ? report.typical_wall_ns : report.mean_wall_ns();
  GridBuilder grid;
  for (const Row& row : report.rows) {
    const Nanos total = row.subtree ? row.subtree->total : row.total();
    const Stats stats = (row.subtree ? row.subtree->per_run : row.per_run).value_or(Stats());
    const double mean = static_cast<double>(total.count()) / runs;
    const double typical = row.subtree ? row.subtree->typical_ns : row.typical_ns.value_or(mean);
    const double time = is_typical ? typical : mean;
    grid.Row(row.subtree ? row.subtree->depth - 1 : 0, time);
    AddIdentity(report, row, grid);
    if (report.by != Grouping::kModule) AddAmounts(report, row, runs, grid);
    if (report.by != Grouping::kModule) AddCost(report, row, grid);
    const std::optional<RowMemory> memory =
        report.sort == SortKey::kMemory ? row.memory : std::nullopt;
    grid.Cell("Result", Role::kNumber, memory ? BytesText(memory->output) : "");
    grid.Cell("Scratch", Role::kNumber,
              memory && memory->scratch > 0 ? BytesText(memory->scratch) : "");
    grid.Cell("Held", Role::kNumber, memory ? BytesText(memory->held) : "");
    grid.Cell("First run", Role::kNumber,
              report.sort == SortKey::kFirstRun && row.first_run
                  ? DurationText(static_cast<double>(row.first_run->count()))
                  : "");
    const bool grows = row.growth && row.growth->exponent && !row.subtree;
    grid.Cell("Growth", Role::kNumber, grows ? ExponentText(*row.growth->exponent) : "");
    // On a busy machine the median and the spread would describe the other programs.
    const bool hides_spread = is_typical && report.is_disturbed();
    const bool has_median = (stats.stddev || averages) && !std::isnan(stats.median);
    grid.Cell("Median", Role::kMedian,
              has_median && !hides_spread ? DurationText(stats.median) : "");
    grid.Cell("Measured", Role::kMedian, hides_spread ? DurationText(mean) : "");
    grid.Cell(is_typical ? "Typical" : (report.selection.has_runs || averages ? "Mean" : "Total"),
              Role::kNumber, DurationText(time));
    grid.Cell("Spread", Role::kSpread, hides_spread ? "" : SpreadText(stats));
    grid.Cell(report.by == Grouping::kThread ? "Busy" : "Share", Role::kNumber,
              wall > 0 ? PercentText(time / wall) : "");
  }
  return std::move(grid).Finish();
}

std::vector<Page> PagesOf(std::span<const Report> reports) {
  std::vector<Page> pages;
  std::set<std::string> warned;
  for (const Report& report : reports) {
    if (report.pipeline) pages.push_back(PageOf(report.profile, *report.pipeline));
    Page& page = pages.emplace_back(Page{HeaderLines(report),
                                         {RowGrid(report), GrowthGrid(report), ScopeGrid(report)},
                                         FooterLines(report)});
    for (const Finding& finding : report.findings) {
      page.advice.emplace_back("Finding", FindingText(finding, report.model.graph));
      page.advice.emplace_back("Remedy", finding.remedy);
    }
    for (const std::string& warning : report.warnings) {
      if (warned.insert(warning).second) page.warnings.push_back(warning);
    }
  }
  return pages;
}

}  // namespace opline
