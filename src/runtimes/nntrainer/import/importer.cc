// A report's keys overlap: one for each pass of a layer, one around every layer of a type, and one
// around each inference. Only the first kind becomes steps.
#include "runtimes/nntrainer/import/importer.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/strings.h"
#include "kit/import/averages.h"
#include "runtimes/nntrainer/import/memory.h"

namespace opline::nntrainer {
namespace {

constexpr std::string_view kInference = "nn_forward";

// "fc:calcGrad(fully_connected)"
struct LayerKey {
  const TimedKey* timed;
  std::string layer{};
  std::string pass{};
  std::string type{};
};

std::optional<LayerKey> AsLayerKey(const TimedKey& key) {
  static const RE2 pattern(R"((.*):(forward|calcDeriv|calcGrad)\((.*)\))", RE2::Latin1);
  LayerKey read{&key};
  if (!RE2::FullMatch(key.name, pattern, &read.layer, &read.pass, &read.type)) return std::nullopt;
  return read;
}

std::string AnnotationOf(const LayerKey& key) {
  if (key.pass == "forward") return "Forwarding for layer: " + key.layer;
  return (key.pass == "calcGrad" ? "CalcGradient: " : "CalcDerivative: ") + key.layer;
}

// There are no counts, but each mean is a sum over its count, rounded down. Empty unless only one
// count fits every key.
std::optional<std::uint64_t> CountRuns(const std::vector<LayerKey>& keys) {
  constexpr Nanos kUnit = std::chrono::microseconds(1);
  std::int64_t least = 1, most = INT64_MAX;
  for (const LayerKey& key : keys) {
    least = std::max(least, key.timed->sum / (key.timed->mean + kUnit) + 1);
    if (key.timed->mean > Nanos(0)) most = std::min(most, key.timed->sum / key.timed->mean);
  }
  return least == most ? std::optional<std::uint64_t>(least) : std::nullopt;
}

// Each inference registers that key anew, so it has a row for each.
void AddLatency(const Report& report, Averages& averages) {
  std::vector<Nanos> times;
  for (const TimedKey& key : report.keys) {
    if (key.name == kInference && key.mean == key.sum) times.push_back(key.sum);
  }
  if (times.size() != averages.runs) return;
  double sum = 0;
  for (const Nanos time : times) sum += static_cast<double>(time.count());
  averages.mean = Nanos(std::llround(sum / static_cast<double>(times.size())));
  averages.min = *std::min_element(times.begin(), times.end());
  averages.max = *std::max_element(times.begin(), times.end());
  averages.has_latency = true;
}

// A listener is not reset by printing, so its next report holds all that this one does, and more.
bool IsContinuedBy(const Report& report, const Report& next) {
  std::map<std::string_view, Nanos> sums;
  std::vector<LayerKey> earlier, later;
  for (const TimedKey& key : next.keys) {
    sums[key.name] = key.sum;
    if (const std::optional<LayerKey> layer = AsLayerKey(key)) later.push_back(*layer);
  }
  for (const TimedKey& key : report.keys) {
    const std::optional<LayerKey> layer = AsLayerKey(key);
    if (!layer) continue;
    if (const auto sum = sums.find(key.name); sum == sums.end() || sum->second < key.sum)
      return false;
    earlier.push_back(*layer);
  }
  const std::optional<std::uint64_t> before = CountRuns(earlier);
  return earlier.empty() || !before || before != CountRuns(later);
}

class ReportImporter {
 public:
  ReportImporter(const Report& report, Profile& profile) : report_(report), profile_(profile) {}

  Status Import(bool with_memory) && {
    std::vector<LayerKey> forward, backward;
    std::set<std::string> overlapping = {std::string(kInference)};
    for (const TimedKey& timed : report_.keys) {
      const std::optional<LayerKey> key = AsLayerKey(timed);
      if (!key) continue;
      (key->pass == "forward" ? forward : backward).push_back(*key);
      overlapping.insert(key->type);
      indices_.try_emplace(key->layer, indices_.size());
    }
    if (indices_.empty()) return NoLayers();
    has_phases_ = !backward.empty();
    OPLINE_TRY(AddPhase("forward", forward));
    OPLINE_TRY(AddPhase("backward", backward));
    if (with_memory) AddMemory(report_, by_annotation_, profile_);
    Explain(overlapping);
    return {};
  }

 private:
  Error NoLayers() const {
    if (!report_.blank.empty())
      return {"its layers ran no more often than the warm-up", "run the model more often"};
    return {"it has no key of a layer, such as 'fc:forward(fully_connected)'",
            "build NNTrainer with -Denable-profile=true, and subscribe the listener to all keys"};
  }

  Status AddPhase(const std::string& phase, const std::vector<LayerKey>& keys) {
    if (keys.empty()) return {};
    Averages averages{.runs = CountRuns(keys)};
    if (phase == "forward") AddLatency(report_, averages);
    if (has_phases_) averages.phase = profile_.names.Add(phase);
    AveragesBuilder builder(profile_,
                            {.name = has_phases_ ? phase : "",
                             .runtime = "NNTrainer",
                             .properties = {{"timer", "built-in profiler"}}},
                            averages);
    if (!averages.runs) {
      builder.model().warnings.emplace_back(
          "the number of runs does not follow from the report, so each time is that of one call");
    }
    std::map<std::string, NodeId> layers;
    for (const LayerKey& key : keys) {
      const auto [layer, is_new] = layers.try_emplace(key.layer);
      if (is_new) layer->second = builder.AddLayer(key.layer, key.type, indices_.at(key.layer));
      OPLINE_LET(step, builder.AddStep({.name = key.timed->name,
                                        .type = key.pass,
                                        .kind = StepKind::kLayer,
                                        .layers = {layer->second},
                                        .calls = averages.runs.value_or(1)},
                                       averages.runs ? key.timed->sum : key.timed->mean));
      by_annotation_[AnnotationOf(key)] = step;
    }
    return {};
  }

  void Explain(const std::set<std::string>& overlapping) {
    std::set<std::string_view> others;
    for (const TimedKey& key : report_.keys) {
      if (!overlapping.contains(key.name) && !AsLayerKey(key)) others.insert(key.name);
    }
    if (!others.empty()) {
      profile_.warnings.push_back(
          fmt::format("{} of no layer left out, such as '{}', which may overlap the layers' time",
                      Count(others.size(), "key"), *others.begin()));
    }
    const auto blank =
        std::count_if(report_.blank.begin(), report_.blank.end(),
                      [](const std::string& name) { return AsLayerKey({name}).has_value(); });
    if (blank > 0)
      profile_.NoteLoss(Count(blank, "key") + " of a layer had no calls after the warm-up");
    if (report_.unread_lines > 0)
      profile_.NoteLoss(Count(report_.unread_lines, "line") + " in the table could not be read");
    if (!report_.has_whole_table)
      profile_.NoteLoss("the text ends within the table, so layers may be missing");
  }

  const Report& report_;
  Profile& profile_;
  bool has_phases_ = false;
  std::map<std::string, std::uint32_t> indices_;
  std::map<std::string, StepId> by_annotation_;
};

}  // namespace

bool IsReport(std::string_view first_bytes) { return IsHeaderOfTimes(first_bytes); }

Result<Profile> ImportReport(ByteStream& input) {
  std::vector<Report> reports = ReadReports(input);
  if (reports.empty()) reports.emplace_back();
  Profile profile;
  std::size_t continued = 0, memory_tables = 0;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const bool is_last = i + 1 == reports.size();
    if (!is_last && IsContinuedBy(reports[i], reports[i + 1])) {
      ++continued;
      continue;
    }
    OPLINE_TRY(ReportImporter(reports[i], profile).Import(is_last));
    memory_tables += !is_last && !reports[i].memory.empty() ? 1 : 0;
  }
  if (continued > 0)
    profile.warnings.push_back(Count(continued, "report") + " left out, as a later one goes on");
  if (memory_tables > 0) profile.warnings.emplace_back("only the last memory table is shown");
  return profile;
}

}  // namespace opline::nntrainer
