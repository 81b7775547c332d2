#include "runtimes/acl/export/test_result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_map>

#include "analysis/row_keys.h"
#include "runtimes/acl/export/layer_data.h"

namespace opline::acl {
namespace {

double Microseconds(Nanos time) { return static_cast<double>(time.count()) / 1000; }

std::string SizeText(const char* label, std::array<std::uint64_t, 3> size) {
  if (size[0] == 0) return "";
  std::replace(size.begin(), size.end(), std::uint64_t{0}, std::uint64_t{1});
  return fmt::format(" {}[{}]", label, fmt::join(size, ","));
}

Nanos Elapsed(const Job& job) {
  if (job.caller) return job.duration;
  Nanos begin = Nanos::max(), end = Nanos::min();
  for (const Worker& worker : job.workers) {
    begin = std::min(begin, worker.begin);
    end = std::max(end, worker.begin + worker.duration);
  }
  return job.workers.empty() ? Nanos(0) : end - begin;
}

// Each kernel of a run is a key of its own, and the keys are sorted before the first is written.
constexpr std::size_t kMostKernelsInRun = 100'000;

using Store = std::shared_ptr<SpillList<double>::Store>;

// The values of counters, summed up.
class CounterSums {
 public:
  struct Sum {
    std::string unit;
    bool absolute = false;
    double value = 0;
    bool is_whole = true;
  };

  void Add(const Profile& profile, const CounterValue& value) {
    const Counter& counter = profile.counters[value.counter];
    // Instruments also measure steps, and the whole; the finest level that has a place here wins.
    const bool is_wanted = value.around == Counter::Level::kRun || !value.around ||
                           counter.around == Counter::Level::kRecording;
    if (!is_wanted || !std::isfinite(value.value)) return;
    const bool is_pmu = counter.category == "instrument" &&
                        (counter.name == "cycles" || counter.name == "instructions");
    std::string key =
        is_pmu ? "PMU Counter/CPU " + counter.name
               : fmt::format("{}/{}", counter.backend.empty() ? counter.category : counter.backend,
                             counter.name);
    if (counter.core) key += fmt::format(" #{}", *counter.core);
    Add(key, {is_pmu ? counter.name : counter.unit, counter.absolute, value.value});
  }
  void Add(const std::string& key, const Sum& more) {
    Sum& sum = sums.try_emplace(key, Sum{more.unit, more.absolute}).first->second;
    sum.value = sum.absolute ? std::max(sum.value, more.value) : sum.value + more.value;
    sum.is_whole = sum.is_whole && more.is_whole && sum.value == std::trunc(sum.value);
  }

  std::map<std::string, Sum> sums;
};

class TestBuilder final : public Accumulator {
 public:
  TestBuilder(const Report& report, Store store, bool& is_past_limit)
      : report_(report),
        profile_(report.profile),
        store_(std::move(store)),
        is_past_limit_(is_past_limit) {
    for (const Row& row : report.rows) {
      for (const StepId step : row.steps) {
        if (row.device && !profile_.steps[step].stand_in) on_device_[step] = true;
      }
    }
  }

  void AddKernel(const DeviceKernel& kernel, std::uint32_t run) override {
    const std::string name = PrefixOf(kernel.place.step) + profile_.names[kernel.name] +
                             SizeText("GWS", kernel.size.global) +
                             SizeText("LWS", kernel.size.local);
    const Nanos order =
        kernel.begin ? *kernel.begin - kernel.since_queued.value_or(Nanos(0)) : Nanos(0);
    Add(open_[run].kernels, {order, NumberOf(name), kernel.duration});
  }

  void AddJob(const Job& job, std::uint32_t run) override {
    const std::uint32_t name = NumberOf(PrefixOf(job.place.step) + profile_.names[job.name]);
    Add(open_[run].jobs, {job.begin, name, Elapsed(job), job.place.step});
  }

  // On a device, a step's time is only the launch, and is left out like waiting.
  void AddExecutions(std::span<const Execution> executions, std::uint32_t run) override {
    for (const Execution& execution : executions) {
      const Step& step = profile_.steps[execution.step];
      if (step.waits || step.stand_in || on_device_.Find(execution.step) != nullptr) continue;
      Add(open_[run].steps, {execution.begin, 0, execution.self, execution.step});
    }
  }

  void AddCounterValue(const CounterValue& value, std::uint32_t run) override {
    if (value.place.run == kNoRun) return;
    (value.around == Counter::Level::kRun ? open_[run].counters : counters_).Add(profile_, value);
  }

  void FinishRun(RunId /*id*/, std::uint32_t run) override {
    open_.Finish(run, [&](std::uint32_t finished, OpenRun& work) { AddRun(finished, work); });
  }

  TestResult Finish(const CounterSums& outside_runs) {
    const Selection& selection = report_.selection;
    open_.FinishAll([&](std::uint32_t run, OpenRun& work) { AddRun(run, work); });
    for (std::uint32_t run = 0; run < std::max<std::size_t>(selection.runs.size(), 1); ++run) {
      OpenRun nothing;
      if (run >= added_.size() || !added_[run]) AddRun(run, nothing);
    }
    for (auto& [key, measurement] : test_.measurements) Set(measurement, runs_added_ - 1, {});
    for (const auto& [key, sum] : outside_runs.sums) counters_.Add(key, sum);
    for (const auto& [key, sum] : counters_.sums) {
      Measurement& measurement = MeasurementOf(key, sum.unit, sum.is_whole);
      Set(measurement, 0, sum.value);
    }
    test_.name =
        report_.model.name + (selection.phase ? "/" + profile_.names[*selection.phase] : "");
    test_.infos = report_.warnings;
    return std::move(test_);
  }

 private:
  struct Work {
    Nanos order;
    std::uint32_t name;
    Nanos time;
    std::optional<StepId> step{};
  };
  struct OpenRun {
    void clear() { kernels.clear(), jobs.clear(), steps.clear(), counters.sums.clear(); }

    std::vector<Work> kernels;
    std::vector<Work> jobs;
    std::vector<Work> steps;
    CounterSums counters;
  };
  using Series = IdMap<std::uint64_t, Measurement*>;  // By name, and how often that came before.

  void Add(std::vector<Work>& list, const Work& work) {
    if (profile_.source && list.size() == kMostKernelsInRun) is_past_limit_ = true;
    if (!is_past_limit_) list.push_back(work);
  }

  std::uint32_t NumberOf(const std::string& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, names_of_work_.size());
    if (is_new) names_of_work_.push_back(&entry->first);
    return entry->second;
  }

  // "layer/", or nothing. Layers of one name would be taken for one.
  const std::string& PrefixOf(std::optional<StepId> step) {
    const auto [entry, is_new] = prefixes_.try_emplace(step);
    if (!is_new || !step || profile_.steps[*step].stand_in) return entry->second;
    const Row row = RowsOfStep(profile_, report_.selection, *step, Grouping::kLayer, 0).front();
    const auto [named, row_is_new] = names_.try_emplace(row.id, row.name);
    if (row_is_new) {
      if (test_.layer_data.contains(row.name)) named->second += " (" + row.id + ")";
      const Graph& graph = report_.model.graph;
      test_.layer_data[named->second] =
          row.kind == StepKind::kLayer
              ? LayerData(graph, graph.nodes[profile_.steps[*step].layers.front()])
              : LayerData(graph, {.type = row.type});
    }
    return entry->second = named->second + "/";
  }

  Measurement& MeasurementOf(const std::string& key, const std::string& unit, bool is_whole) {
    return test_.measurements
        .try_emplace(key, Measurement{unit, is_whole, SpillList<double>(store_)})
        .first->second;
  }

  // It was 0 in the runs that did not have it.
  static void Set(Measurement& measurement, std::size_t run, std::optional<double> value) {
    while (measurement.raw.size() < run) measurement.raw.push_back(0);
    if (measurement.raw.size() == run) measurement.raw.push_back(value.value_or(0));
  }

  // A key stands for the k-th work of its name in each run. Its number says when it first came.
  void Number(const char* instrument, std::vector<Work>& all, Series& series) {
    std::stable_sort(all.begin(), all.end(),
                     [](const Work& a, const Work& b) { return a.order < b.order; });
    const double divisor = report_.selection.averages ? report_.selection.divisor() : 1;
    in_run_.clear();
    for (const Work& work : all) {
      Measurement* measurement =
          series.Get(std::uint64_t{work.name} << 32 | in_run_[work.name]++, [&] {
            return &MeasurementOf(
                fmt::format("{}/{} #{}", instrument, *names_of_work_[work.name], series.size()),
                "us", false);
          });
      Set(*measurement, runs_added_, Microseconds(work.time) / divisor);
    }
  }

  // A layer's time that is in no job becomes a kernel too, so that its kernels add up to it.
  void AddStepsToJobs(OpenRun& run) {
    struct InJobs {
      Nanos time{};
      std::optional<std::size_t> remainder;
    };
    IdMap<StepId, InJobs> in_jobs;
    for (const Work& job : run.jobs) {
      if (job.step) in_jobs[*job.step].time += job.time;
    }
    for (const Work& work : run.steps) {
      const StepId id = work.step.value_or(StepId());
      InJobs* jobs = in_jobs.Find(id);
      if (jobs == nullptr) {
        const std::string& type = profile_.steps[id].type;
        const std::uint32_t name = names_of_steps_.Get(
            id, [&] { return NumberOf(PrefixOf(id) + (type.empty() ? "Unknown" : type)); });
        run.jobs.push_back({work.order, name, work.time});
        continue;
      }
      if (!jobs->remainder) {
        jobs->remainder = run.jobs.size();
        run.jobs.push_back({work.order, NumberOf(PrefixOf(id) + "Unknown"), -jobs->time});
      }
      run.jobs[*jobs->remainder].time += work.time;
    }
    std::erase_if(run.jobs, [](const Work& work) { return work.time <= Nanos(0); });
  }

  // Runs stand in the order in which they finish, in all measurements alike.
  void AddRun(std::uint32_t position, OpenRun& run) {
    const Selection& selection = report_.selection;
    Set(MeasurementOf("Wall clock/Wall clock time", "us", false), runs_added_,
        selection.runs.empty() ? Microseconds(report_.accounting.wall) / selection.divisor()
                               : Microseconds(profile_.runs[selection.runs[position]].latency()));
    Number("OpenCLTimer", run.kernels, on_device_series_);
    AddStepsToJobs(run);
    Number("SchedulerTimer", run.jobs, on_host_series_);
    for (const auto& [key, sum] : run.counters.sums) {
      Measurement& measurement = MeasurementOf(key, sum.unit, true);
      measurement.is_whole = measurement.is_whole && sum.is_whole;
      Set(measurement, runs_added_, sum.value);
    }
    added_.resize(std::max<std::size_t>(added_.size(), position + 1));
    added_[position] = true;
    ++runs_added_;
  }

  const Report& report_;
  const Profile& profile_;
  Store store_;
  bool& is_past_limit_;
  TestResult test_;
  OpenRuns<OpenRun> open_;
  std::vector<bool> added_;
  std::size_t runs_added_ = 0;
  CounterSums counters_;  // Those that are not of one run.
  std::map<std::optional<StepId>, std::string> prefixes_;
  std::map<std::string, std::string> names_;  // By row.
  IdMap<StepId, bool> on_device_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<const std::string*> names_of_work_;
  IdMap<StepId, std::uint32_t> names_of_steps_;
  IdMap<std::uint32_t, std::uint32_t> in_run_;
  Series on_device_series_;
  Series on_host_series_;
};

}  // namespace

Result<std::vector<TestResult>> MakeTestResults(std::span<const Report> reports) {
  const Profile& profile = reports.front().profile;
  const Store store = std::make_shared<SpillList<double>::Store>();
  Pass pass(profile, *reports.front().selections);
  bool is_past_limit = false;
  std::deque<TestBuilder> builders;
  for (const Report& report : reports)
    pass.Feed(report.selection, builders.emplace_back(report, store, is_past_limit));
  CounterSums outside_runs;
  pass.Watch([&](const Window& window) -> Status {
    for (const CounterValue& value : window.counter_values) {
      if (value.place.run == kNoRun) outside_runs.Add(profile, value);
    }
    if (!is_past_limit) return {};
    return Error{fmt::format("this format has a key for each kernel and step of a run, and a run "
                             "has more than the limit of {}",
                             kMostKernelsInRun),
                 "mark shorter runs, or export with --to perfetto"};
  });
  OPLINE_TRY(pass.Run());
  std::vector<TestResult> tests;
  tests.reserve(builders.size());
  for (TestBuilder& builder : builders) tests.push_back(builder.Finish(outside_runs));
  return tests;
}

}  // namespace opline::acl
