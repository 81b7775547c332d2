#include "live/exposition.h"

#include <fmt/format.h>

#include <iterator>

namespace opline::live {
namespace {

// An empty value is the same as none.
void AddLabel(std::string& labels, std::string_view name, std::string_view value) {
  if (value.empty()) return;
  if (!labels.empty()) labels += ',';
  labels.append(name).append("=\"");
  for (const char letter : value) {
    if (letter == '\\' || letter == '"' || letter == '\n') labels += '\\';
    labels += letter == '\n' ? 'n' : letter;
  }
  labels += '"';
}

std::string LabelsOf(const Metrics::PhaseKey& phase) {
  std::string labels;
  AddLabel(labels, "model", phase.model);
  AddLabel(labels, "phase", phase.phase);
  return labels;
}

std::string LabelsOf(std::string labels, const Metrics::LayerKey& layer) {
  AddLabel(labels, "id", layer.id);
  AddLabel(labels, "layer", layer.name);
  AddLabel(labels, "type", layer.type);
  AddLabel(labels, "module", layer.module);
  AddLabel(labels, "time", layer.time);
  return labels;
}

// The samples of one name, which must stand together.
class Family {
 public:
  Family(std::string_view name, std::string_view type, std::string_view help)
      : name_(name),
        head_(fmt::format("# HELP opline_{0} {1}\n# TYPE opline_{0} {2}\n", name, help, type)) {}

  Family& Add(std::string_view labels, std::uint64_t count, std::string_view suffix = {}) {
    return AddText(labels, fmt::to_string(count), suffix);
  }
  Family& Add(std::string_view labels, Nanos time, std::string_view suffix = {}) {
    constexpr std::int64_t kPerSecond = 1'000'000'000;
    return AddText(labels,
                   fmt::format("{}.{:09}", time.count() / kPerSecond, time.count() % kPerSecond),
                   suffix);
  }
  std::string Text() const { return samples_.empty() ? "" : head_ + samples_; }

 private:
  Family& AddText(std::string_view labels, std::string_view value, std::string_view suffix) {
    fmt::format_to(std::back_inserter(samples_), "opline_{}{}{}{}{} {}\n", name_, suffix,
                   labels.empty() ? "" : "{", labels, labels.empty() ? "" : "}", value);
    return *this;
  }

  std::string_view name_;
  std::string head_;
  std::string samples_;
};

void AddHistogram(const std::string& labels, const Metrics::Phase& phase, Family& family) {
  std::uint64_t runs = 0;
  for (std::size_t i = 0; i < phase.buckets.size(); ++i) {
    std::string bounded = labels;
    AddLabel(bounded, "le",
             i < Metrics::kBounds.size()
                 ? fmt::format("{:g}", static_cast<double>(Metrics::kBounds[i]) / 1e6)
                 : "+Inf");
    family.Add(bounded, runs += phase.buckets[i], "_bucket");
  }
  family.Add(labels, phase.latency, "_sum").Add(labels, runs, "_count");
}

std::string TextOf(const Health& health) {
  const auto counter = [](std::string_view name, std::string_view help, std::uint64_t count) {
    return Family(name, "counter", help).Add("", count).Text();
  };
  return counter("dropped_events_total", "Events that a full ring had no room for.",
                 health.dropped_events) +
         counter("dropped_runs_total",
                 "Runs that are in no other metric, as events of theirs are missing.",
                 health.dropped_runs) +
         counter("dropped_chunks_total",
                 "Chunks of events that the metrics were too far behind to take.",
                 health.dropped_chunks) +
         counter("snapshots_total", "Snapshots saved for slow runs.", health.snapshots) +
         counter("failed_snapshots_total", "Snapshots that could not be saved.",
                 health.failed_snapshots) +
         Family("sample_every", "gauge", "One run in so many is recorded, and counted.")
             .Add("", health.sample_every)
             .Text() +
         Family("lag_seconds", "gauge", "How long ago the runs ended that are counted by now.")
             .Add("", health.lag)
             .Text() +
         Family("build_info", "gauge", "The version of opline.")
             .Add("version=\"" OPLINE_VERSION "\"", 1)
             .Text();
}

}  // namespace

std::string Exposition(const Metrics& metrics, const Health& health) {
  Family runs("run_duration_seconds", "histogram", "The latency of runs that succeeded.");
  Family failed("failed_runs_total", "counter", "Runs that failed.");
  Family tokens("tokens_total", "counter", "Tokens, or other items, that runs were given.");
  Family preempted("preempted_seconds_total", "counter",
                   "Time in runs for which their thread waited for a processor.");
  Family seconds("layer_seconds_total", "counter", "Time in a layer, with those fused into it.");
  Family calls("layer_calls_total", "counter", "Executions of a layer's steps.");
  for (const auto& [key, phase] : metrics.phases()) {
    const std::string labels = LabelsOf(key);
    AddHistogram(labels, phase, runs);
    failed.Add(labels, phase.failed_runs);
    if (phase.tokens) tokens.Add(labels, *phase.tokens);
    if (phase.preempted) preempted.Add(labels, *phase.preempted);
    for (const auto& [layer, totals] : phase.layers) {
      const std::string all = LabelsOf(labels, layer);
      seconds.Add(all, totals.time);
      calls.Add(all, totals.calls);
    }
  }
  std::string text;
  for (const Family* family : {&runs, &failed, &tokens, &preempted, &seconds, &calls})
    text += family->Text();
  return text + TextOf(health);
}

}  // namespace opline::live
