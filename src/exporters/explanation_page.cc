#include "exporters/explanation_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "exporters/inside_words.h"
#include "exporters/words.h"

namespace opline {
namespace {

std::string Sentences(std::vector<std::string> all) {
  std::erase(all, "");
  return Join(all, " ");
}

std::string TensorsText(const std::vector<TensorType>& types) {
  constexpr std::size_t kMostShown = 4;
  std::vector<std::string> texts;
  for (const TensorType& type : types) {
    if (type.shape)
      texts.push_back(ShapeText(*type.shape) +
                      (type.data_type.empty() ? "" : " " + type.data_type));
  }
  if (const std::size_t count = texts.size(); count > kMostShown) {
    texts.resize(kMostShown);
    texts.push_back(fmt::format("{} more", count - kMostShown));
  }
  return Join(texts, ", ");
}

// Each method gives the sentences on one topic, or nothing where nothing is known.
class Teller {
 public:
  explicit Teller(const Explanation& explanation)
      : explanation_(explanation),
        report_(*explanation.report),
        row_(*explanation.row),
        graph_(report_.layer_costs->graph()),
        layer_(row_.kind == StepKind::kLayer ? &graph_.nodes[row_.layers.front()] : nullptr) {}

  Page Tell() const {
    const std::string phase = report_.profile.names[report_.selection.phase.value_or(kNoName)];
    const std::string name = TitleOf(row_, graph_);
    Page page{{{layer_ != nullptr ? "Layer" : "Step",
                name + (row_.type.empty() || row_.type == name ? "" : ", " + row_.type)},
               {"Model", report_.model.name + (phase.empty() ? "" : ", " + phase)},
               {"Time", Time()},
               {"Source", Source()},
               {"Runs as", Fusion()},
               {"Shapes", Shapes()},
               {"Speed", Speed()},
               {"Code", Code()},
               {"Threads", Threads()},
               {"Memory", Memory()},
               {"First run", FirstRun()},
               {"Counters", Counters()}}};
    std::erase_if(page.header, [](const auto& line) { return line.second.empty(); });
    for (const std::string& advice : Advice()) page.header.emplace_back("Try", advice);
    return page;
  }

 private:
  double typical() const { return row_.typical_ns.value_or(0); }
  std::string ShareText(double ns) const {
    return PercentText(ns / std::max(report_.typical_wall_ns, 1.0));
  }
  double PerRun(Nanos total) const {
    return static_cast<double>(total.count()) / report_.selection.divisor();
  }
  bool IsMostly(CodeKind kind) const {
    return row_.code && row_.code->is_telling() && row_.code->ShareOf(kind) > 0.5;
  }
  std::string_view vector_bits() const {
    return PropertyOf(report_.profile.properties, "vector_bits");
  }
  bool has_narrow_vectors() const {
    return IsMostly(CodeKind::kVector128) && !IsOneOf(vector_bits(), {"", "128"});
  }
  bool is_serial() const {
    return row_.jobs.count == 0 && report_.accounting.job_threads > 1 &&
           !report_.accounting.has_steps_in_jobs && !row_.device;
  }

  std::string Time() const {
    const double calls = static_cast<double>(row_.calls) / report_.selection.divisor();
    double with_siblings = typical();
    for (const Row* sibling : explanation_.siblings)
      with_siblings += sibling->typical_ns.value_or(0);
    return Sentences(
        {fmt::format(
             "It takes {}{}, {} of {}{}.", DurationText(typical()),
             row_.device ? " on the device" : "", ShareText(typical()),
             report_.selection.has_runs || report_.selection.averages ? "a run" : "the time",
             calls == 1 ? "" : fmt::format(", in {:.6g} calls", calls)),
         row_.launch_only ? "That is only the time to launch it." : "",
         explanation_.siblings.empty()
             ? ""
             : fmt::format("With {} like it in the repeated blocks, that is {} ({}).",
                           explanation_.siblings.size(), DurationText(with_siblings),
                           ShareText(with_siblings))});
  }

  std::string Source() const {
    if (row_.kind == StepKind::kInserted)
      return "The runtime added it; the model has no such layer.";
    if (layer_ == nullptr)
      return graph_.nodes.empty() ? "" : "It could not be tied to a layer of the model.";
    const LayerFacts& facts = layer_->facts;
    return Sentences(
        {facts.module.empty()
             ? ""
             : fmt::format("It is in the module {}{}.", facts.module,
                           facts.module_class.empty() ? "" : ", of class " + facts.module_class),
         facts.source.empty() ? "" : fmt::format("It is written at {}.", facts.source)});
  }

  std::string Fusion() const {
    constexpr std::size_t kMostNamed = 3;
    std::set<std::string> kernels;
    for (const StepId id : row_.steps) {
      const Step& step = report_.profile.steps[id];
      const std::string detail = step.kernel + (step.kernel.empty() ? "" : " ") + step.precision;
      if (kernels.size() < kMostNamed && !step.type.empty())
        kernels.insert(step.type + (detail.empty() ? "" : " (" + detail + ")"));
    }
    return Sentences({kernels.empty()
                          ? ""
                          : fmt::format("The runtime executes {}{}.", Join(kernels, ", "),
                                        row_.backend.empty() ? "" : " on " + row_.backend),
                      layer_ != nullptr && row_.layers.size() > 1
                          ? fmt::format("It has fused {} layers: {}.", row_.layers.size(),
                                        TypeWithMembers(row_, graph_))
                          : "",
                      row_.link == Link::kInferred ? "Which layers those are is inferred." : ""});
  }

  std::string Shapes() const {
    std::vector<TensorType> inputs, weights, outputs;
    if (layer_ != nullptr) {
      const auto [read, written] = report_.layer_costs->EdgeOf(row_.layers);
      for (const TensorId id : read) {
        const bool is_constant = graph_.tensors[id].is_initializer ||
                                 report_.layer_costs->flow().nature[id] == link::Nature::kConstant;
        (is_constant ? weights : inputs).push_back(graph_.tensors[id].type);
      }
      for (const TensorId id : written) outputs.push_back(graph_.tensors[id].type);
    }
    if (!row_.steps.empty() &&
        (layer_ == nullptr || report_.model.shapes_by_step || TensorsText(outputs).empty())) {
      const Step& step = report_.profile.steps[row_.steps.front()];
      inputs = row_.steps.size() == 1 ? step.inputs : std::vector<TensorType>();
      outputs = row_.output ? std::vector<TensorType>{{"", row_.output}} : step.outputs;
      if (!inputs.empty()) weights.clear();
    }
    const auto sentence = [](const char* opening, const std::vector<TensorType>& types) {
      const std::string text = TensorsText(types);
      return text.empty() ? "" : opening + text + ".";
    };
    return Sentences({sentence("It reads ", inputs), sentence("Its constants are ", weights),
                      sentence("It writes ", outputs)});
  }

  std::string Speed() const {
    const Cost& cost = row_.cost;
    std::vector<std::string> rates;
    if (const std::optional<double> rate = row_.PerSecond(cost.flops); rate > 0)
      rates.push_back(fmt::format("does {} at {}", RateText(cost.flops.value_or(0), "FLOP"),
                                  RateText(rate.value_or(0), "FLOP/s")));
    if (const std::optional<double> rate = row_.PerSecond(cost.bytes); rate > 0)
      rates.push_back(fmt::format("moves {} at {}", RateText(cost.bytes.value_or(0), "B"),
                                  RateText(rate.value_or(0), "B/s")));
    std::string distance;
    if (cost.bound == Bound::kOverhead) {
      distance = "That is so little that starting it is most of its cost.";
    } else if (cost.bound && cost.least_ns && row_.headroom_ns()) {
      distance = fmt::format(
          "That is {:.0f}% of this machine's peak for {}, at which it would take {}.",
          100 * std::min(*cost.least_ns / std::max(typical(), 1.0), 1.0),
          cost.bound == Bound::kCompute ? "arithmetic" : "memory", DurationText(*cost.least_ns));
      if (cost.bound == Bound::kCompute && cost.has_few_multiply_adds)
        distance +=
            " A simple operation is given the time of a multiply-add, and a division or "
            "exponential that of ten.";
    }
    return Sentences({rates.empty() ? "" : "It " + Join(rates, ", and ") + ".", distance});
  }

  std::string Code() const {
    if (!report_.code)
      return report_.profile.properties.contains("cores")
                 ? "It was not sampled: record with --sample."
                 : "";
    if (!row_.code || !row_.code->is_telling())
      return fmt::format("It got {}, too few to tell.",
                         Count(row_.code ? row_.code->samples : 0, "sample"));
    std::vector<std::string> functions;
    for (const auto& [name, share] : row_.code->functions) {
      if (share >= 0.05) functions.push_back(fmt::format("{} {:.0f}%", name, 100 * share));
    }
    const std::string_view bits = vector_bits();
    const bool is_narrow = IsMostly(CodeKind::kScalar) || has_narrow_vectors();
    return Sentences(
        {fmt::format("Of {} samples: {}.", row_.code->samples, CodeKindsText(*row_.code)),
         is_narrow && !bits.empty() ? fmt::format("The processor has {}-bit vectors.", bits) : "",
         functions.empty() ? "" : "They are in " + Join(functions, ", ") + "."});
  }

  std::string Threads() const {
    if (is_serial())
      return fmt::format("It runs on one thread of {}.", report_.accounting.job_threads);
    const std::optional<Nanos> busy = row_.jobs.busy();
    if (!busy) return "";
    if (report_.is_disturbed())
      return "Threads share its work. The machine was too busy to tell how evenly.";
    const std::optional<double> imbalance = row_.jobs.imbalance();
    return Sentences(
        {fmt::format("It keeps {:.1f} of {} busy.",
                     PerRun(*busy) / std::max(PerRun(row_.host), 1.0),
                     Count(report_.accounting.job_threads, "thread")),
         imbalance ? fmt::format("The busiest does {:.2f} times the average.", *imbalance) : ""});
  }

  std::string Memory() const {
    if (!row_.memory || !report_.run_memory) return "";
    const RunMemory& run = *report_.run_memory;
    const bool sets_peak = row_.memory->held == run.peak();
    return Sentences({row_.memory->output > 0
                          ? fmt::format("Its result takes {}.", BytesText(row_.memory->output))
                          : "",
                      row_.memory->scratch > 0
                          ? fmt::format("It needs {} of scratch.", BytesText(row_.memory->scratch))
                          : "",
                      fmt::format("Meanwhile the run holds {} besides its weights, {} ({}).",
                                  BytesText(row_.memory->held),
                                  sets_peak ? "which is its peak"
                                            : "of " + BytesText(run.peak()) + " at its peak",
                                  run.is_measured ? "measured" : "planned")});
  }

  std::string FirstRun() const {
    if (!row_.first_run || !report_.start_up || !report_.start_up->is_like_later_runs ||
        row_.device)
      return "";
    const auto time = static_cast<double>(row_.first_run->count());
    return time < 1.5 * typical()
               ? ""
               : fmt::format("It took {} then, {:.1f} times as long.", DurationText(time),
                             time / std::max(typical(), 1.0));
  }

  std::string Counters() const {
    std::vector<std::string> parts;
    std::optional<double> cycles, instructions;
    for (std::size_t i = 0; i < row_.counters.size(); ++i) {
      const CounterSummary& summary = report_.counters.summaries[i];
      const bool absolute = summary.counter->absolute;
      const std::optional<double> value = row_.counters[i].Value(absolute);
      if (value)
        parts.push_back(summary.key + " " +
                        QuantityText(*value / (absolute ? 1 : report_.selection.divisor()),
                                     summary.counter->unit));
      if (summary.key == "cycles") cycles = value;
      if (summary.key == "instructions") instructions = value;
    }
    return Sentences({parts.empty() ? "" : "In a run: " + Join(parts, ", ") + ".",
                      cycles > 0 && instructions
                          ? fmt::format("That is {:.2f} instructions a cycle.",
                                        *instructions / cycles.value_or(1))
                          : ""});
  }

  std::vector<std::string> Advice() const {
    std::vector<std::string> advice;
    advice.reserve(explanation_.findings.size());
    for (const Finding* finding : explanation_.findings)
      advice.push_back(finding->id + ": " + finding->remedy);
    if (!advice.empty()) return advice;
    const std::optional<double> headroom = row_.headroom_ns();
    if (row_.cost.bound == Bound::kOverhead)
      return {"Use larger batches, or fuse it with its neighbours."};
    if (headroom && *headroom < 0.3 * typical())
      return {"It is near the peak, so only less work will help: smaller shapes, or fewer bits."};
    if (IsMostly(CodeKind::kScalar))
      advice.emplace_back(
          "Write it with other operators, as this one has no vector kernel for these types or "
          "settings.");
    if (has_narrow_vectors())
      advice.emplace_back(
          "Use a build of the runtime for this processor, which has wider vectors.");
    if (IsMostly(CodeKind::kCopy))
      advice.emplace_back("It only moves data. Choose a layout that makes it needless.");
    if (IsMostly(CodeKind::kSpin))
      advice.emplace_back("Its threads mostly wait for each other. Use fewer.");
    if (is_serial() && typical() > kWorthSharingNs)
      advice.emplace_back(
          "More threads will not speed it up. Run several inferences at once, with fewer threads "
          "each.");
    if (advice.empty() && row_.cost.bound == Bound::kMemory)
      advice.emplace_back("Fuse it with its neighbours, or store its tensors in fewer bits.");
    if (!advice.empty()) return advice;
    advice.emplace_back(headroom > 0.75 * typical()
                            ? "It is far from the peak, so the kernel may not suit these shapes."
                            : "Nothing stands out.");
    if (report_.model.can_be_tuned)
      advice.back() += " 'opline tune MODEL' tries other settings and runtimes.";
    return advice;
  }

  const Explanation& explanation_;
  const Report& report_;
  const Row& row_;
  const Graph& graph_;
  const Node* layer_;  // The main one. Null unless the row is a layer's.
};

}  // namespace

Page PageOf(const Explanation& explanation) { return Teller(explanation).Tell(); }

}  // namespace opline
