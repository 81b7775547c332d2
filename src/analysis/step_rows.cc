#include "analysis/step_rows.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "analysis/accounting.h"
#include "analysis/row_keys.h"
#include "base/strings.h"

namespace opline {
namespace {

using Column = RunTotalsTable::Column;

// Rows, and the steps in a row, stand in this order, whichever kind of event came first.
struct Seniority {
  enum class Kind : std::uint8_t { kStep, kKernel, kJob };

  Kind kind{};
  std::size_t number = 0;  // A step's id, or how many kernels or jobs had been given a row.
  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm, about the 0 that this compares with.
  auto operator<=>(const Seniority&) const = default;
};

struct GrowingRow {
  Column host = 0;
  Column device = 0;
  Column subtree = 0;
  bool may_nest = false;  // One of its steps may run inside another.
  GrowingRow* module_above = nullptr;
  Seniority seniority;
  std::vector<std::pair<Seniority, StepId>> steps;
  Row row;
};

// The sums of one step's executions. Rows and steps are too large to be visited for each of
// millions.
struct StepTotals {
  GrowingRow* row = nullptr;
  StepId owner{};  // Itself, or the step that it is a part of.
  bool waits = false;
  std::uint64_t executions = 0;
  Nanos self{};
  Nanos inclusive{};
  std::map<NameId, Nanos> kernels{};
};

class StepRowBuilder final : public RowBuilder {
 public:
  StepRowBuilder(const Profile& profile, const Census& census, const Selection& selection,
                 const CounterTable& counters, const RowOptions& options)
      : profile_(profile),
        census_(census),
        selection_(selection),
        counters_(counters),
        options_(options),
        per_run_(options.plan) {
    if (by_kernel() || by_module()) return;
    for (const StepId id : selection.summary.enclosing_steps)
      nesting_rows_.insert(RowsOfStep(profile, selection, id, options.by, 0).back().id);
  }

  // Whether a module goes by host or by device time decides what it adds to those above it.
  Accumulator* scout() override { return by_module() && census_.kernels > 0 ? &scout_ : nullptr; }

  void AddExecutions(std::span<const Execution> executions, std::uint32_t run) override {
    if (by_kernel()) return;
    const bool has_kernels = census_.kernels > 0;  // Without, the row's memory is left alone.
    for (const Execution& execution : executions) {
      StepTotals& step = TotalsOf(execution.step);
      GrowingRow& row = *step.row;
      ++step.executions;
      step.self += execution.self;
      if (!step.waits && !(has_kernels && row.row.device)) Rank(row, row.host, run, execution.self);
      // An If inside an If of the same row is already part of the outer one's time.
      if (!row.may_nest) {
        step.inclusive += execution.duration;
      } else if (step.owner == execution.step) {
        Nest& nest = nests_[run][std::uint64_t{row.host} << 32 | execution.thread];
        nest.row = &row.row;
        nest.time.Add(execution.begin, execution.end());
      }
    }
  }

  void AddKernel(const DeviceKernel& kernel, std::uint32_t run) override {
    GrowingRow& growing = RowOf(kernel);
    Row& row = growing.row;
    row.device = row.device.value_or(Nanos(0)) + kernel.duration;
    row.launches.Add(kernel);
    if (by_kernel() || !kernel.place.step) {
      ++row.calls;
    } else {
      StepTotals& step = TotalsOf(*kernel.place.step);
      step.kernels[kernel.name] += kernel.duration;
      if (kernel.counts_as_call) ++step.executions;
    }
    Rank(growing, growing.device, run, kernel.duration);
  }

  void AddJob(const Job& job, std::uint32_t run) override {
    // It has steps inside it, and they have the rows.
    if (!job.place.step && job.place.run != kNoRun && job.caller && !by_kernel()) return;
    GrowingRow& growing = RowOf({job.place.step, job.name, job.pool}, Seniority::Kind::kJob);
    Row& row = growing.row;
    const Nanos busy = row.jobs.Add(job);
    // Kernels that their threads marked are called one by one.
    if (by_kernel() || !job.place.step) row.calls += job.caller ? 1 : job.workers.size();
    if (!by_kernel()) return;
    // Where the workers' times are unknown, the caller's is all there is.
    const Nanos time = job.workers.empty() ? job.duration : busy;
    row.inclusive = row.host += time;
    Rank(growing, growing.host, run, time);
  }

  void AddCounterValue(const CounterValue& value, std::uint32_t /*run*/) override {
    if (by_kernel() || !value.place.step) return;
    Row& row = TotalsOf(*value.place.step).row->row;
    if (const auto counter = counters_.positions[value.counter])
      row.counters[*counter].Add(value.value);
  }

  void AddMemoryEvent(const MemoryEvent& event, std::uint32_t /*run*/) override {
    if (by_kernel() || !event.place.step) return;
    std::optional<std::uint64_t>& bytes = TotalsOf(*event.place.step).row->row.allocated_bytes;
    bytes = bytes.value_or(0) + event.bytes;
  }

  void FinishRun(RunId /*id*/, std::uint32_t run) override {
    per_run_.FinishRun(run);
    nests_.Finish(run, AddNests);
  }

  void EndWindow(const Window& window) override {
    if (!window.reached) return;
    for (auto& [run, nests] : nests_) {
      for (auto& [key, nest] : nests) nest.time.Condense(*window.reached, window.open_since);
    }
  }

  std::vector<Row> Finish() override {
    nests_.FinishAll(AddNests);
    IdMap<StepId, StepPart> parts;
    for (auto& [id, step] : steps_) AddTotals(id, step, parts[step.owner]);
    std::vector<GrowingRow*> in_order;
    in_order.reserve(rows_.size());
    for (GrowingRow& row : rows_) in_order.push_back(&row);
    std::stable_sort(in_order.begin(), in_order.end(),
                     [](auto* a, auto* b) { return a->seniority < b->seniority; });
    std::vector<Row> rows;
    rows.reserve(in_order.size());
    for (GrowingRow* growing : in_order) rows.push_back(FinishRow(*growing, parts));
    return rows;
  }

 private:
  struct Nest {
    Row* row = nullptr;
    Coverage time;
  };
  using Nests = IdMap<std::uint64_t, Nest>;  // By row and thread.

  class Scout final : public Accumulator {
   public:
    explicit Scout(StepRowBuilder& builder) : builder_(builder) {}
    void AddKernel(const DeviceKernel& kernel, std::uint32_t /*run*/) override {
      builder_.RowOf(kernel).row.device = Nanos(0);
    }

   private:
    StepRowBuilder& builder_;
  };

  bool by_kernel() const { return options_.by == Grouping::kKernel; }
  bool by_module() const { return options_.by == Grouping::kModule; }

  static void AddNests(std::uint32_t /*run*/, Nests& nests) {
    for (auto& [key, nest] : nests) nest.row->inclusive += nest.time.Total();
  }

  // `path` leads from the root of the tree down to the row itself.
  GrowingRow& Insert(std::vector<Row> path, Seniority seniority, std::optional<StepId> step) {
    GrowingRow* above = nullptr;
    for (Row& row : path) {
      GrowingRow*& growing = by_id_[row.id];
      if (growing == nullptr) {
        row.counters.resize(counters_.summaries.size());
        if (census_.memory_events > 0 && !by_kernel()) row.allocated_bytes = 0;
        growing = &rows_.emplace_back(GrowingRow{.host = per_run_.AddColumn(),
                                                 .device = per_run_.AddColumn(),
                                                 .subtree = row.subtree ? per_run_.AddColumn() : 0,
                                                 .may_nest = nesting_rows_.contains(row.id),
                                                 .module_above = above,
                                                 .seniority = seniority,
                                                 .row = std::move(row)});
      } else if (seniority < growing->seniority) {
        growing->seniority = seniority;
        growing->row.name = row.name;
        growing->row.type = row.type;
      }
      above = growing;
    }
    if (step) above->steps.emplace_back(seniority, *step);
    return *above;
  }

  StepTotals& TotalsOf(StepId id) {
    return steps_.Get(id, [&] { return NewTotals(id); });
  }

  StepTotals NewTotals(StepId id) {
    const Step& step = profile_.steps[id];
    if (step.stand_in && step.parent) {
      const StepTotals& parent = TotalsOf(*step.parent);
      return {parent.row, parent.owner, step.waits};
    }
    GrowingRow& row = Insert(RowsOfStep(profile_, selection_, id, options_.by, options_.depth),
                             {Seniority::Kind::kStep, static_cast<std::size_t>(id)}, id);
    if (!by_module() && census_.enclosing_steps.Find(id) != nullptr) row.may_nest = true;
    return {&row, id, step.waits};
  }

  GrowingRow& RowOf(const KernelKey& kernel, Seniority::Kind kind) {
    if (kernel.step && !by_kernel()) return *TotalsOf(*kernel.step).row;
    auto& known = kind == Seniority::Kind::kJob ? rows_of_jobs_ : rows_of_kernels_;
    GrowingRow*& row = known[kernel];
    if (row == nullptr)
      row = &Insert({RowOfKernel(profile_, selection_, kernel, options_.by)}, {kind, known.size()},
                    kernel.step);
    return *row;
  }
  GrowingRow& RowOf(const DeviceKernel& kernel) {
    return RowOf({kernel.place.step, kernel.name, kernel.device}, Seniority::Kind::kKernel);
  }

  // Adds time of a kind that may rank the row.
  void Rank(GrowingRow& row, Column column, std::uint32_t run, Nanos time) {
    per_run_.Add(column, run, time);
    if (!by_module()) return;
    for (GrowingRow* module = &row; module != nullptr; module = module->module_above) {
      if (module->row.subtree) module->row.subtree->total += time;
      per_run_.Add(module->subtree, run, time);
    }
  }

  void AddTotals(StepId id, const StepTotals& step, StepPart& part) const {
    Row& row = step.row->row;
    (step.waits ? row.wait : row.host) += step.self;
    if (!step.waits) part.host += step.self;
    for (const auto& [name, time] : step.kernels) part.kernels[name] += time;
    for (GrowingRow* module = step.row; by_module() && module != nullptr;
         module = module->module_above)
      module->row.inclusive += step.self;
    if (step.owner != id) return;
    part.executions = step.executions;
    row.calls += step.executions * profile_.steps[id].calls.value_or(1);
    if (!by_module()) row.inclusive += step.inclusive;
  }

  Row FinishRow(GrowingRow& growing, IdMap<StepId, StepPart>& parts) {
    Row row = std::move(growing.row);
    const std::size_t runs = options_.plan.runs;
    std::sort(growing.steps.begin(), growing.steps.end());
    for (const auto& [seniority, id] : growing.steps) {
      row.steps.push_back(id);
      if (!by_kernel()) row.parts.push_back(std::move(parts[id]));
    }
    row.by_run = per_run_.Take(row.device ? growing.device : growing.host);
    row.per_run = row.by_run.Summarize(runs);
    if (!options_.keeps_runs) row.by_run = {};
    if (row.subtree) row.subtree->per_run = per_run_.Take(growing.subtree).Summarize(runs);
    if (selection_.averages) DescribeAverages(row);
    DescribeSteps(row);
    return row;
  }

  void DescribeAverages(Row& row) const {
    const auto mean = [&](Nanos total) {
      return Stats::OfMean(static_cast<double>(total.count()) / selection_.divisor());
    };
    row.per_run = mean(row.total());
    if (row.subtree) row.subtree->per_run = mean(row.subtree->total);
    const std::optional<Nanos> median =
        row.steps.size() == 1 ? profile_.steps[row.steps.front()].median : std::nullopt;
    if (median) row.per_run->median = static_cast<double>(median->count());
  }

  void DescribeSteps(Row& row) const {
    std::set<std::string> backends;
    std::set<NodeId> listed;
    std::set<BackendClass> classes;
    Nanos resolution{};
    for (const StepId id : row.steps) {
      const Step& step = profile_.steps[id];
      if (!step.backend.empty()) backends.insert(step.backend);
      const Backend backend = profile_.models[step.model].BackendOf(step);
      classes.insert(backend.kind);
      resolution = std::max(resolution, backend.timer_resolution);
      row.launch_only = row.launch_only || (step.launch_only && !row.device);
      if (KindIn(selection_, step) != StepKind::kLayer) continue;
      if (row.kind) row.link = std::max(row.link.value_or(Link::kExact), step.link);
      for (const NodeId layer : step.layers) {
        if (listed.insert(layer).second) row.layers.push_back(layer);
      }
    }
    if (classes.size() == 1) row.backend_class = *classes.begin();
    if (row.backend.empty()) row.backend = Join(backends, "+");
    constexpr double kFewestTicks = 5;
    row.is_too_short =
        static_cast<double>(row.host.count()) <
        kFewestTicks * static_cast<double>(resolution.count()) * static_cast<double>(row.calls);
  }

  const Profile& profile_;
  const Census& census_;
  const Selection& selection_;
  const CounterTable& counters_;
  RowOptions options_;
  std::unordered_set<std::string> nesting_rows_;
  std::deque<GrowingRow> rows_;
  std::unordered_map<std::string, GrowingRow*> by_id_;
  IdMap<StepId, StepTotals> steps_;
  std::map<KernelKey, GrowingRow*> rows_of_kernels_;
  std::map<KernelKey, GrowingRow*> rows_of_jobs_;
  RunTotalsTable per_run_;
  OpenRuns<Nests> nests_;
  Scout scout_{*this};
};

}  // namespace

std::unique_ptr<RowBuilder> MakeStepRowBuilder(const Profile& profile, const Census& census,
                                               const Selection& selection,
                                               const CounterTable& counters,
                                               const RowOptions& options) {
  return std::make_unique<StepRowBuilder>(profile, census, selection, counters, options);
}

}  // namespace opline
