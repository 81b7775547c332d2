#include "runtimes/acl/export/test_result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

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

class TestBuilder {
 public:
  explicit TestBuilder(const Report& report)
      : report_(report),
        profile_(report.profile),
        runs_(std::max<std::size_t>(report.selection.runs.size(), 1)) {}

  Test Build() && {
    test_.name = report_.model.name +
                 (report_.selection.phase ? "/" + profile_.names[*report_.selection.phase] : "");
    test_.infos = report_.warnings;
    Measurement& wall = test_.measurements["Wall clock/Wall clock time"] = {"us"};
    for (const RunId run : report_.selection.runs)
      wall.raw.push_back(Microseconds(profile_.runs[run].duration));
    if (wall.raw.empty())
      wall.raw = {Microseconds(report_.accounting.wall) / report_.selection.divisor()};
    AddDeviceKernels();
    AddHostWork();
    AddCounters();
    return std::move(test_);
  }

 private:
  struct Work {
    std::uint32_t run;
    Nanos order;
    std::string name;
    Nanos time;
  };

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

  // A key stands for the k-th work of its name in each run. Its number says when it first came.
  void Number(const char* instrument, std::vector<Work> all) {
    std::stable_sort(all.begin(), all.end(), [](const Work& a, const Work& b) {
      return std::tie(a.run, a.order) < std::tie(b.run, b.order);
    });
    std::map<std::pair<std::string_view, std::size_t>, Measurement*> series;
    std::map<std::string_view, std::size_t> in_run;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (i > 0 && all[i].run != all[i - 1].run) in_run.clear();
      Measurement*& measurement = series[{all[i].name, in_run[all[i].name]++}];
      if (measurement == nullptr) {
        measurement = &test_.measurements[fmt::format("{}/{} #{}", instrument, all[i].name,
                                                      series.size() - 1)];
        *measurement = {"us", false, std::vector<double>(runs_)};
      }
      measurement->raw[all[i].run] = Microseconds(all[i].time) /
                                     (report_.selection.averages ? report_.selection.divisor() : 1);
    }
  }

  void AddDeviceKernels() {
    std::vector<Work> all;
    for (const DeviceKernel& kernel : profile_.held.kernels) {
      const std::uint32_t run = report_.selection.Position(profile_, kernel.place);
      if (run == Selection::kNotCounted) continue;
      on_device_.insert(PrefixOf(kernel.place.step));
      const std::string name = PrefixOf(kernel.place.step) + profile_.names[kernel.name] +
                               SizeText("GWS", kernel.size.global) +
                               SizeText("LWS", kernel.size.local);
      all.push_back(
          {run, kernel.begin ? *kernel.begin - kernel.since_queued.value_or(Nanos(0)) : Nanos(0),
           name, kernel.duration});
    }
    on_device_.erase("");
    Number("OpenCLTimer", std::move(all));
  }

  // A layer's time that is in no job becomes a kernel too, so that its kernels add up to it. On a
  // device that time is only the launch, and is left out like waiting.
  void AddHostWork() {
    std::vector<Work> all;
    std::map<std::pair<std::uint32_t, StepId>, Nanos> in_jobs;
    for (const Job& job : profile_.held.jobs) {
      const std::uint32_t run = report_.selection.Position(profile_, job.place);
      if (run == Selection::kNotCounted) continue;
      all.push_back(
          {run, job.begin, PrefixOf(job.place.step) + profile_.names[job.name], Elapsed(job)});
      if (job.place.step) in_jobs[{run, *job.place.step}] += all.back().time;
    }
    const ExecutionColumns& spans = profile_.held.executions;
    std::map<std::pair<std::uint32_t, StepId>, std::size_t> remainders;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      const std::uint32_t run = report_.selection.Position(profile_, i);
      const Step& step = profile_.steps[spans.step[i]];
      if (run == Selection::kNotCounted || step.waits || step.stand_in ||
          on_device_.contains(PrefixOf(spans.step[i])))
        continue;
      const auto jobs = in_jobs.find({run, spans.step[i]});
      const std::string name = PrefixOf(spans.step[i]) +
                               (jobs != in_jobs.end() || step.type.empty() ? "Unknown" : step.type);
      if (jobs == in_jobs.end()) {
        all.push_back({run, spans.begin[i], name, spans.self[i]});
        continue;
      }
      const auto [remainder, is_new] = remainders.try_emplace(jobs->first, all.size());
      if (is_new) all.push_back({run, spans.begin[i], name, -jobs->second});
      all[remainder->second].time += spans.self[i];
    }
    std::erase_if(all, [](const Work& work) { return work.time <= Nanos(0); });
    Number("SchedulerTimer", std::move(all));
  }

  void AddCounters() {
    for (const CounterValue& sample : profile_.held.counter_values) {
      const Counter& counter = profile_.counters[sample.counter];
      const bool per_run = sample.around == Counter::Level::kRun;
      const std::uint32_t run = per_run ? report_.selection.Position(profile_, sample.place) : 0;
      // Instruments also measure steps, and the whole; the finest level that has a place here wins.
      const bool is_wanted =
          per_run || !sample.around || counter.around == Counter::Level::kRecording;
      if (!is_wanted || run == Selection::kNotCounted ||
          report_.selection.Excludes(sample.place.run) || !std::isfinite(sample.value))
        continue;
      const bool is_pmu = counter.category == "instrument" &&
                          (counter.name == "cycles" || counter.name == "instructions");
      std::string key =
          is_pmu
              ? "PMU Counter/CPU " + counter.name
              : fmt::format("{}/{}", counter.backend.empty() ? counter.category : counter.backend,
                            counter.name);
      if (counter.core) key += fmt::format(" #{}", *counter.core);
      Measurement& measurement =
          test_.measurements
              .try_emplace(key, Measurement{is_pmu ? counter.name : counter.unit, true,
                                            std::vector<double>(per_run ? runs_ : 1)})
              .first->second;
      if (run >= measurement.raw.size()) continue;
      double& value = measurement.raw[run];
      value = counter.absolute ? std::max(value, sample.value) : value + sample.value;
      measurement.is_whole = measurement.is_whole && value == std::trunc(value);
    }
  }

  const Report& report_;
  const Profile& profile_;
  std::size_t runs_;
  Test test_;
  std::map<std::optional<StepId>, std::string> prefixes_;
  std::map<std::string, std::string> names_;  // By row.
  std::set<std::string> on_device_;
};

}  // namespace

Test MakeTest(const Report& report) { return TestBuilder(report).Build(); }

}  // namespace opline::acl
