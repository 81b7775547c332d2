#include "runtimes/acl/import/test_importer.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/strings.h"
#include "runtimes/acl/import/layer_data.h"

namespace opline::acl {
namespace {

std::string HeaderEntry(std::string_view header, const std::string& pattern) {
  std::string value;
  RE2::PartialMatch(header, RE2(pattern, RE2::Latin1), &value);
  return value;
}

class TestImporter {
 public:
  TestImporter(Profile& profile, ModelId model, const Measurements& measured,
               const json::Value& layer_data)
      : profile_(profile), model_(model), measured_(measured) {
    AddSteps(layer_data);
    for (const Reading& reading : measured_.readings)
      counters_.push_back(profile_.counters.Add(reading.counter));
  }

  // The steps are laid end to end, outside any run.
  void AddMeans() {
    AddKernels(0, kNoRun);
    std::map<StepId, Nanos> totals;
    for (const auto& [step, duration] : SpansOf(0)) totals[step] += duration;
    for (const auto& [step, total] : totals) {
      profile_.steps[step].order = static_cast<std::uint32_t>(step);
      profile_.held.executions.push_back({std::exchange(now_, now_ + total), total, total, step});
    }
    for (std::size_t r = 0; r < counters_.size(); ++r) {
      profile_.counters[counters_[r]].around = Counter::Level::kRecording;
      profile_.held.counter_values.push_back(
          {counters_[r], {}, Counter::Level::kRecording, measured_.readings[r].values.front()});
    }
  }

  void AddRuns(TimelineBuilder& timeline) {
    timeline_ = &timeline;
    lanes_ = {&timeline.AddLane(static_cast<std::uint32_t>(model_))};
    for (std::size_t i = 0; i < measured_.runs; ++i) {
      const RunId run = AddRun(i);
      for (std::size_t r = 0; r < counters_.size(); ++r) {
        const auto& [counter, values] = measured_.readings[r];
        const bool per_run = counter.around == Counter::Level::kRun;
        if (per_run || i == 0)
          profile_.held.counter_values.push_back(
              {counters_[r], {.run = per_run ? run : kNoRun}, counter.around, values[i]});
      }
    }
    if (has_short_wall_)
      profile_.models[model_].warnings.emplace_back(
          "a layer took longer than the wall clock says its run did, as with a coarse unit, so the "
          "latency shown is a lower bound");
  }

 private:
  struct StepLaunch {
    const Launch& measured;
    StepId step;
    NameId name;
  };

  NameId Intern(const std::string& text) {
    const auto [entry, is_new] = names_.try_emplace(text);
    if (is_new) entry->second = profile_.names.Add(text);
    return entry->second;
  }

  void AddSteps(const json::Value& layer_data) {
    std::map<std::string_view, const json::Value*> data;
    if (layer_data.IsObject()) {
      for (const auto& member : layer_data.GetObject())
        data[json::Text(member.name)] = &member.value;
    }
    static const RE2 product("(?i)gemm|MatrixMultiply", RE2::Latin1);
    std::set<std::string_view> multiplying;
    for (const Launch& launch : measured_.launches) {
      if (RE2::PartialMatch(launch.kernel, product)) multiplying.insert(launch.node);
    }
    std::map<std::pair<std::string, bool>, StepId> steps;
    for (const Launch& launch : measured_.launches) {
      const bool has_node = !launch.node.empty();
      const auto [entry, is_new] =
          steps.try_emplace({has_node ? launch.node : launch.kernel, has_node});
      if (is_new) {
        Step step{.model = model_,
                  .name = entry->first.first,
                  .backend = launch.on_opencl ? "OpenCL" : "CPU",
                  .stand_in = !has_node};
        if (has_node) {
          step.kind = StepKind::kLayer;
          step.link = measured_.guessed_nodes && !launch.on_opencl ? Link::kInferred : Link::kExact;
          step.layers = AddLayers(
              launch.node,
              data.contains(launch.node) ? *data[launch.node] : json::Member(layer_data, ""),
              multiplying.contains(launch.node), profile_.models[model_].graph);
        }
        entry->second = profile_.steps.Add(std::move(step));
      }
      launches_.push_back({launch, entry->second, Intern(launch.kernel)});
    }
  }

  static std::optional<Nanos> At(const Series& series, std::size_t i) {
    return i < series.size() ? series[i] : std::nullopt;
  }

  // Only durations are known, so a layer's kernels in a row become one step.
  std::vector<std::pair<StepId, Nanos>> SpansOf(std::size_t i) const {
    std::vector<std::pair<StepId, Nanos>> spans;
    for (const StepLaunch& launch : launches_) {
      const Nanos duration = At(launch.measured.durations, i).value_or(Nanos(0));
      if (duration == Nanos(0)) continue;
      if (spans.empty() || spans.back().first != launch.step)
        spans.emplace_back(launch.step, Nanos(0));
      if (!launch.measured.on_opencl) spans.back().second += duration;
    }
    return spans;
  }

  // Its steps are laid end to end.
  RunId AddRun(std::size_t i) {
    const std::vector<std::pair<StepId, Nanos>> spans = SpansOf(i);
    Nanos sum{};
    for (const StepLaunch& launch : launches_)
      sum += At(launch.measured.durations, i).value_or(Nanos(0));
    const Nanos begin = now_;
    Nanos wall = At(measured_.wall, i).value_or(sum);
    for (const auto& [step, duration] : spans) {
      has_short_wall_ = has_short_wall_ || duration > wall;
      wall = std::max(wall, duration);
    }
    const RunId run = lanes_.front()->BeginRun(begin, model_, kNoName, Run::Mark::kNone);
    AddKernels(i, run);
    LayOut(spans, begin, wall);
    lanes_.front()->EndRun(begin + wall, model_);
    now_ = begin + wall + Nanos(1);
    return run;
  }

  // What does not fit into the run must have overlapped the rest, on another thread.
  void LayOut(const std::vector<std::pair<StepId, Nanos>>& spans, Nanos begin, Nanos wall) {
    std::size_t thread = 0;
    Nanos used{};
    for (const auto& [step, duration] : spans) {
      if (used + duration > wall) {
        used = Nanos(0);
        if (lanes_.size() == ++thread) {
          lanes_.push_back(&timeline_->AddLane(static_cast<std::uint32_t>(model_)));
          lanes_.back()->SetThread(static_cast<std::uint32_t>(thread));
        }
      }
      lanes_[thread]->BeginStep(begin + used, step);
      lanes_[thread]->EndStep(begin + (used += duration), step);
    }
  }

  void AddKernels(std::size_t i, RunId run) {
    Nanos begin = now_;
    for (const auto& [measured, step, name] : launches_) {
      const Nanos duration = At(measured.durations, i).value_or(Nanos(0));
      if (duration == Nanos(0)) continue;
      if (measured.on_opencl) {
        profile_.held.kernels.push_back({.name = name,
                                         .device = Intern("OpenCL"),
                                         .place = {step, run},
                                         .duration = duration,
                                         .since_queued = At(measured.since_queued, i),
                                         .since_submitted = At(measured.since_submitted, i),
                                         .size = measured.size});
      } else {
        profile_.held.jobs.push_back({.name = name,
                                      .place = {step, run},
                                      .caller = 0,
                                      .begin = std::exchange(begin, begin + duration),
                                      .duration = duration});
      }
    }
  }

  Profile& profile_;
  ModelId model_;
  const Measurements& measured_;
  std::vector<CounterId> counters_;
  TimelineBuilder* timeline_ = nullptr;
  bool has_short_wall_ = false;
  std::vector<TimelineBuilder::Lane*> lanes_;
  std::vector<StepLaunch> launches_;
  std::map<std::string, NameId> names_;
  Nanos now_{};
};

void AddWarnings(const Measurements& measured, Profile& profile, Model& model) {
  const auto warn = [&](bool applies, const char* text) {
    if (applies) model.warnings.emplace_back(text);
  };
  const auto on_opencl = [](const Launch& launch) { return launch.on_opencl; };
  warn(measured.wall.empty(),
       "there is no wall clock, so the latency shown is the sum of the kernels; add "
       "--instruments=wall_clock_timer");
  warn(measured.guessed_nodes,
       "there is no layer_data, so where a layer's name ends and its kernel's begins is guessed");
  warn(std::any_of(measured.launches.begin(), measured.launches.end(), on_opencl),
       "this format has no host time for layers on OpenCL: it is part of the time outside steps");
  if (!measured.unusable.empty()) {
    profile.NoteLoss(
        fmt::format("{} left out, such as '{}', for not having one number for each run",
                    Count(measured.unusable.size(), "measurement"), measured.unusable.front()));
  }
}

}  // namespace

std::optional<std::size_t> IterationsIn(std::string_view header) {
  return ParseNumber<std::size_t>(HeaderEntry(header, R"re(Iterations"?\s*[:=]\s*"?(\d+))re"));
}

ModelId TestList::Add(std::string_view name, std::string_view header) {
  const bool is_ours = !HeaderEntry(header, R"re(Version"?\s*[:=]\s*"?(opline))re").empty();
  Model model{.name = std::string(name),
              .runtime = is_ours ? "exported by opline" : "Arm Compute Library",
              .runtime_version = HeaderEntry(header, R"(arm_compute_version=([\w.-]+))")};
  if (IterationsIn(header) == 1U)
    model.warnings.emplace_back("with one iteration, the library measures the cold run");
  if (const int use = ++uses_[model.name]; use > 1)
    model.name = fmt::format("{} #{}", name.empty() ? "test" : name, use);
  owners_.resize(profile_.counters.size(), last_);
  return last_ = profile_.models.Add(std::move(model));
}

void TestList::Finish() {
  if (profile_.models.size() < 2) return;
  owners_.resize(profile_.counters.size(), last_);
  for (const CounterId id : profile_.counters.ids()) {
    Counter& counter = profile_.counters[id];
    const std::string& test = profile_.models[owners_[static_cast<std::size_t>(id)]].name;
    counter.name += fmt::format(" ({})", test.empty() ? "the first test" : test);
  }
}

void AddRuns(const Measurements& measured, const json::Value& layer_data, ModelId model,
             Profile& profile, TimelineBuilder& timeline) {
  TestImporter(profile, model, measured, layer_data).AddRuns(timeline);
  AddWarnings(measured, profile, profile.models[model]);
}

void AddMeans(const Measurements& measured, ModelId model, Profile& profile) {
  TestImporter(profile, model, measured, json::Value()).AddMeans();
  AddWarnings(measured, profile, profile.models[model]);
}

Error NoTimes() {
  return {"it holds no times",
          "run it with --instruments=wall_clock_timer,scheduler_timer (or opencl_timer), and "
          "--log-level=all"};
}

}  // namespace opline::acl
