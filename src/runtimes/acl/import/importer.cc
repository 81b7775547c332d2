#include "runtimes/acl/import/importer.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/strings.h"
#include "profile/timeline_builder.h"
#include "runtimes/acl/import/layer_data.h"
#include "runtimes/acl/import/measurements.h"

namespace opline::acl {
namespace {

// The faults of the library's printer. The header before "tests" is read apart, as its quotes are
// never escaped.
std::string Mend(std::string_view tests) {
  static const RE2 doubled_comma(R"(,\s*,(\s*"measurements"))", RE2::Latin1);
  static const RE2 summary(R"(\}\s*Executed \d+ test[^\n]*\n)", RE2::Latin1);
  static const RE2 programs_output(R"((" : \{)\s*[^\s"}][^{}]*?("errors" : \[))", RE2::Latin1);
  std::string text = "{" + std::string(tests);
  RE2::GlobalReplace(&text, doubled_comma, ",\\1");
  RE2::GlobalReplace(&text, summary, "}\n");
  RE2::GlobalReplace(&text, programs_output, "\\1\\2");
  return text;
}

std::string HeaderEntry(std::string_view header, const std::string& pattern) {
  std::string value;
  RE2::PartialMatch(header, RE2(pattern, RE2::Latin1), &value);
  return value;
}

class TestImporter {
 public:
  TestImporter(Profile& profile, TimelineBuilder& timeline, ModelId model,
               const Measurements& measured)
      : profile_(profile),
        model_(model),
        measured_(measured),
        lane_(timeline.AddLane(static_cast<std::uint32_t>(model))),
        timeline_(timeline) {}

  void Import(const json::Value& layer_data) {
    AddSteps(layer_data);
    std::vector<CounterId> counters;
    for (const Reading& reading : measured_.readings)
      counters.push_back(profile_.counters.Add(reading.counter));
    for (std::size_t i = 0; i < measured_.runs; ++i) {
      const RunId run = AddRun(i);
      for (std::size_t r = 0; r < counters.size(); ++r) {
        const auto& [counter, values] = measured_.readings[r];
        const bool per_run = counter.around == Counter::Level::kRun;
        if (per_run || i == 0)
          profile_.held.counter_values.push_back(
              {counters[r], {.run = per_run ? run : kNoRun}, counter.around, values[i]});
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
          step.layers = {AddLayer(
              launch.node,
              data.contains(launch.node) ? *data[launch.node] : json::Member(layer_data, ""),
              profile_.models[model_].graph)};
        }
        entry->second = profile_.steps.Add(std::move(step));
      }
      launches_.push_back({launch, entry->second, Intern(launch.kernel)});
    }
  }

  static std::optional<Nanos> At(const Series& series, std::size_t i) {
    return i < series.size() ? series[i] : std::nullopt;
  }

  // Only durations are known, so a layer's kernels in a row become one step, and steps are laid end
  // to end.
  RunId AddRun(std::size_t i) {
    std::vector<std::pair<StepId, Nanos>> spans;
    Nanos sum{};
    for (const StepLaunch& launch : launches_) {
      const Nanos duration = At(launch.measured.durations, i).value_or(Nanos(0));
      if (duration == Nanos(0)) continue;
      if (spans.empty() || spans.back().first != launch.step)
        spans.emplace_back(launch.step, Nanos(0));
      if (!launch.measured.on_opencl) spans.back().second += duration;
      sum += duration;
    }
    const Nanos begin = now_;
    Nanos wall = At(measured_.wall, i).value_or(sum);
    for (const auto& [step, duration] : spans) {
      has_short_wall_ = has_short_wall_ || duration > wall;
      wall = std::max(wall, duration);
    }
    const RunId run = lane_.BeginRun(begin, model_, kNoName, Run::Mark::kNone);
    AddKernels(i, run);
    LayOut(spans, begin, wall);
    lane_.EndRun(begin + wall, model_);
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
          lanes_.push_back(&timeline_.AddLane(static_cast<std::uint32_t>(model_)));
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
  TimelineBuilder::Lane& lane_;
  TimelineBuilder& timeline_;
  bool has_short_wall_ = false;
  std::vector<TimelineBuilder::Lane*> lanes_ = {&lane_};
  std::vector<StepLaunch> launches_;
  std::map<std::string, NameId> names_;
  Nanos now_{};
};

void AddWarnings(const json::Value& test, const Measurements& measured,
                 std::optional<std::size_t> iterations, Profile& profile, Model& model) {
  const auto warn = [&](bool applies, const char* text) {
    if (applies) model.warnings.emplace_back(text);
  };
  const json::Value& errors = json::Member(test, "errors");
  const auto on_opencl = [](const Launch& launch) { return launch.on_opencl; };
  warn(errors.IsArray() && !errors.Empty(), "the test reported errors");
  warn(iterations == 1U, "with one iteration, the library measures the cold run");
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

Result<Profile> ReadAclJson(ByteStream& input) {
  OPLINE_LET(text, json::ReadWhole(input));
  const std::size_t start = json::FindKey(text, "tests", '{');
  if (start == std::string_view::npos)
    return Error{"it has no tests", "give the file that --json-file wrote"};
  const std::string_view header = text.substr(0, start);
  const auto iterations =
      ParseNumber<std::size_t>(HeaderEntry(header, R"re("Iterations"\s*:\s*"?(\d+))re"));
  // The lines of the header are kept, so that an error can name its own.
  const std::string mended =
      std::string(std::count(header.begin(), header.end(), '\n'), '\n') + Mend(text.substr(start));
  rapidjson::Document root;
  OPLINE_TRY(json::Parse(mended, 0, root));

  // The library leaves out its first iteration itself.
  Profile profile{.marks_warmup = true, .is_laid_out = true};
  TimelineBuilder timeline(profile);
  for (const auto& test : json::Member(root, "tests").GetObject()) {
    OPLINE_LET(measured, ReadMeasurements(test.value, iterations));
    if (measured.wall.empty() && measured.launches.empty()) continue;
    const ModelId model = profile.models.Add(
        {.name = std::string(json::Text(test.name)),
         .runtime = "Arm Compute Library",
         .runtime_version = HeaderEntry(header, R"(arm_compute_version=([\w.-]+))")});
    if (!HeaderEntry(header, R"re("Version"\s*:\s*"(opline))re").empty())
      profile.models[model].runtime = "exported by opline";
    TestImporter(profile, timeline, model, measured).Import(json::Member(test.value, "layer_data"));
    AddWarnings(test.value, measured, iterations, profile, profile.models[model]);
  }
  if (profile.runs.empty())
    return Error{"it holds no times",
                 "run it with --instruments=wall_clock_timer,scheduler_timer (or opencl_timer), "
                 "and --log-level=all"};
  timeline.Finish();
  return profile;
}

}  // namespace opline::acl
