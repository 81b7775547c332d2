#include "exporters/json/json.h"

#include "exporters/inside_words.h"
#include "exporters/json/row_fields.h"
#include "exporters/json/shared_fields.h"
#include "exporters/preemption_words.h"
#include "exporters/slow_run_words.h"
#include "exporters/words.h"

namespace opline {
namespace {

class ReportWriter {
 public:
  ReportWriter(const Report& report, bool is_for_page, JsonWriter& json)
      : report_(report),
        graph_(report.layer_costs->graph()),
        is_for_page_(is_for_page),
        json_(json) {}

  void Write() {
    json_.Object([&] {
      json_.Field("schema", "opline.report/1");
      json_.Key("source").Object([&] { Source(); });
      json_.Key("models").Objects(
          is_for_page_ ? std::span(&report_.selection.summary, report_.selection.model ? 1 : 0)
                       : std::span(report_.selections->models),
          [&](const auto& model) { ModelFields(model); });
      json_.Field("complete", report_.profile.complete);
      json_.Field("percentile_error", report_.has_approximate_percentiles ? kBucketError : 0.0);
      json_.Field("approximate_costs", report_.has_approximate_costs);
      json_.Key("runs").Object([&] { Runs(); });
      json_.Key("processes").Array([&] { Processes(); });
      json_.Key("tokens").Objects(report_.tokens,
                                  [&](const TokenRate& rate) { TokenFields(rate); });
      GrowthField();
      PipelineField();
      json_.Key("accounting").Object([&] { AccountingFields(); });
      json_.Key("scheduling").Object([&] { SchedulingFields(); });
      DeviceFields();
      OverheadField();
      json_.Key("rows").Objects(report_.rows,
                                [&](const Row& row) { WriteRowFields(report_, row, json_); });
      json_.Key("removed").Objects(report_.model.removed, [&](const RemovedLayer& removed) {
        WriteLayerIdentity(graph_.nodes[removed.layer], json_);
        json_.Field("reason", removed.reason);
      });
      json_.Key("scopes").Objects(report_.scopes,
                                  [&](const ScopeRow& scope) { ScopeFields(scope); });
      MemoryField();
      LoadField();
      json_.Key("counters").Objects(report_.counters.summaries, [&](const auto& one) {
        CounterFields(one);
      });
      if (report_.roof) json_.Key("roof").Object([&] { WriteRoofFields(*report_.roof, json_); });
      if (!report_.roof) json_.Field("roof", std::nullopt);
      json_.Key("findings").Objects(report_.findings, [&](const Finding& finding) {
        FindingFields(finding);
      });
      json_.Key("slow_runs").Objects(report_.slow_runs, [&](const SlowRun& slow) {
        SlowRunFields(slow);
      });
      json_.Field("warnings", report_.warnings);
    });
  }

 private:
  void Source() {
    json_.Field("format", report_.profile.format);
    json_.KnownText("runtime", report_.model.runtime);
    json_.KnownText("runtime_version", report_.model.runtime_version);
    Properties properties = report_.model.properties;
    properties.insert(report_.profile.properties.begin(), report_.profile.properties.end());
    json_.Key("properties").Object([&] {
      for (const auto& [key, value] : properties) json_.Field(key, value);
    });
  }

  void ModelFields(const ModelSummary& model) {
    std::vector<std::string> phases;
    for (const NameId phase : model.phases) {
      if (phase != kNoName) phases.push_back(report_.profile.names[phase]);
    }
    json_.Field("name", report_.profile.models[model.id].name);
    json_.Field("runs", model.runs);
    json_.Field("total_ns", std::max(model.time, Nanos(0)));
    json_.Field("phases", phases);
    json_.Field("selected", model.id == report_.selection.model);
  }

  void Runs() {
    const Selection& selection = report_.selection;
    json_.Field("count", selection.run_count());
    json_.Field("warmup", selection.warmup_runs);
    WriteStats("wall", report_.wall, json_);
    json_.Rounded("typical_ns",
                  report_.wall ? std::optional(report_.typical_wall_ns) : std::nullopt);
    json_.Key("inputs").Objects(report_.inputs, [&](const InputsSummary& summary) {
      json_.Key("tensors").Objects(summary.tensors, [&](const Input& input) {
        WriteTensorFields({input.name, input.type}, json_);
      });
      if (!is_for_page_)
        json_.Key("runs").Array(summary.positions, [&](std::uint32_t run) { json_.Value(run); });
      WriteStats("wall", summary.wall, json_);
    });
  }

  void Processes() {
    for (const ProcessRuns& one : report_.latencies.processes) {
      json_.Object([&] {
        json_.Field("pid", one.process->pid);
        json_.Field("runs", one.runs);
        json_.Key("threads").Array(one.process->threads,
                                   [&](std::uint32_t thread) { json_.Value(thread); });
      });
    }
  }

  void TokenFields(const TokenRate& rate) {
    json_.Field("phase", report_.profile.names[rate.phase]);
    json_.Field("items", ItemsName(report_.model));
    json_.Field("runs", rate.runs);
    json_.Field("tokens", rate.tokens);
    json_.Field("tokens_per_second", rate.per_second());
    if (rate.first_token) WriteStats("first_token", rate.first_token, json_);
    if (!rate.first_token) json_.Field("first_token", std::nullopt);
    json_.Key("by_context").Objects(rate.by_context, [&](const TokenRate::Range& range) {
      json_.Field("from", range.least);
      json_.Field("to", range.most);
      json_.Field("runs", range.runs);
      WriteStats("wall", range.wall, json_);
    });
  }

  void GrowthField() {
    if (!report_.growth) return json_.Field("growth", std::nullopt);
    const LatencyGrowth& growth = *report_.growth;
    json_.Key("growth").Object([&] {
      json_.Field("dimension", growth.dimension);
      json_.Field("exponent", growth.exponent);
      json_.Key("ranges").Objects(growth.ranges, [&](const LatencyGrowth::Range& range) {
        json_.Field("from", range.least);
        json_.Field("to", range.most);
        json_.Field("runs", range.runs);
        WriteStats("wall", range.wall, json_);
      });
    });
  }

  void PipelineField() {
    if (!report_.pipeline) return json_.Field("pipeline", std::nullopt);
    const Pipeline& pipeline = *report_.pipeline;
    json_.Key("pipeline").Object([&] {
      json_.Field("total_ns", pipeline.span);
      json_.Field("outside_models_ns", pipeline.outside_models);
      json_.Key("rows").Objects(pipeline.rows, [&](const ScopeRow& row) {
        json_.Field("kind",
                    std::array{"scope", "runs", "outside"}[static_cast<std::size_t>(row.kind)]);
        json_.Field("name", row.name);
        json_.Field("depth", row.depth);
        json_.Field("calls", row.calls);
        json_.Field("total_ns", row.total);
        json_.Field("self_ns", row.self);
        WriteStats("per_call", row.per_call, json_);
      });
    });
  }

  void AccountingFields() {
    const Accounting& account = report_.accounting;
    json_.Field("wall_ns", account.wall);
    json_.Field("layers_ns", account.layers);
    json_.Field("inserted_ns", account.inserted);
    json_.Field("unmapped_ns", account.unmapped);
    json_.Field("wait_ns", account.wait);
    json_.Field("outside_steps_ns", account.outside_steps);
    json_.Field("last_kernels_ns", account.last_kernels);
    json_.Field("overlap_ns", account.overlap);
    json_.Field("device_ns", account.device);
    json_.Field("preempted_ns", report_.contention.preempted);
  }

  void SchedulingFields() {
    const Contention& contention = report_.contention;
    json_.Field("method", MethodName(report_));
    json_.Field("asleep_ns", contention.asleep);
    json_.Field("workers_waiting_share", contention.workers_share);
    json_.Field("cpu_limit", contention.cpu_limit);
    json_.Field("throttled_ns", contention.throttled);
  }

  void DeviceFields() {
    if (const std::optional<DeviceUse>& use = report_.device_use) {
      json_.Key("device_use").Object([&] {
        json_.Field("computing_ns", use->computing);
        json_.Field("copying_ns", use->copying);
        json_.Field("launching_ns", use->launching);
        json_.Field("synchronizing_ns", use->synchronizing);
        json_.Field("queued_ns", use->queued);
        json_.Field("finished_ns", use->finished);
      });
    } else {
      json_.Field("device_use", std::nullopt);
    }
    const std::optional<GpuRoof>& roof = report_.gpu_roof;
    if (!roof) return json_.Field("nominal_gpu_roof", std::nullopt);
    json_.Key("nominal_gpu_roof").Object([&] {
      json_.Field("name", roof->name);
      json_.Field("float32_flops_per_second", roof->float32_flops);
      json_.Field("float16_flops_per_second", roof->float16_flops);
      json_.Field("bytes_per_second", roof->bytes_per_second);
    });
  }

  void OverheadField() {
    if (!report_.overhead) return json_.Field("overhead", std::nullopt);
    const Overhead& overhead = *report_.overhead;
    json_.Key("overhead").Object([&] {
      const std::optional<Interval>& interval = overhead.interval;
      json_.Field("ratio", overhead.ratio);
      json_.Field("interval", interval ? std::optional(std::vector{interval->low, interval->high})
                                       : std::nullopt);
      json_.Rounded("profiled_ns", overhead.profiled_ns);
      json_.Rounded("unprofiled_ns", overhead.unprofiled_ns);
      json_.Field("samples", overhead.samples);
      json_.Field("interleaved", overhead.interleaved);
    });
  }

  void CounterFields(const CounterSummary& summary) {
    const Counter& counter = *summary.counter;
    const Tally& samples = summary.samples;
    const auto known = [&](double value) {
      return samples.Value(false) ? std::optional(value) : std::nullopt;
    };
    json_.Field("key", summary.key);
    json_.KnownText("backend", counter.backend);
    json_.Field("category", counter.category);
    json_.Field("name", counter.name);
    json_.KnownText("description", counter.description);
    json_.Field("unit", counter.unit);
    json_.KnownText("device", counter.device);
    json_.KnownText("set", counter.set);
    json_.Field("core", counter.core);
    json_.Field("absolute", counter.absolute);
    json_.KnownText("unavailable", counter.unavailable);
    json_.Field("samples", samples.count);
    WriteAmount("sum", known(samples.sum), json_);
    WriteAmount("min", known(samples.min), json_);
    WriteAmount("max", known(samples.max), json_);
    WriteAmount("recording", summary.recording.Value(counter.absolute), json_);
  }

  void ScopeFields(const ScopeRow& scope) {
    json_.Field("name", scope.path);
    json_.Field("calls", scope.calls);
    json_.Field("total_ns", scope.total);
    json_.Field("self_ns", scope.self);
    json_.Field("warmup_ns", scope.warmup);
    WriteStats("per_call", scope.per_call, json_);
  }

  void MemoryField() {
    const std::optional<MemorySummary>& all = report_.memory;
    const std::optional<RunMemory> run = all ? std::nullopt : report_.run_memory;
    if (!all && !run) return json_.Field("memory", std::nullopt);
    const MemorySummary memory = run ? MemorySummary{run->peak(), run->peak_step, run->at_peak}
                                     : all.value_or(MemorySummary());
    const auto named_bytes = [&](const NamedBytes& item) {
      json_.Field("name", item.name);
      json_.Field("bytes", item.bytes);
    };
    json_.Key("memory").Object([&] {
      json_.Field("basis", !run || run->is_measured ? "measured" : "planned");
      json_.Field("peak_bytes", memory.peak);
      json_.Field("activation_bytes", run ? std::optional(run->activations) : std::nullopt);
      json_.Field("scratch_bytes", run ? run->scratch : std::nullopt);
      json_.Rounded("weight_bytes", run ? run->weights : std::nullopt);
      json_.KnownText("peak_step",
                      memory.peak_step ? report_.profile.steps[*memory.peak_step].name : "");
      json_.KnownText("peak_layer", LayerNameOf(report_.profile, memory.peak_step));
      json_.Key("at_peak").Objects(memory.at_peak, named_bytes);
      json_.Key("section_peaks").Objects(memory.sections, named_bytes);
      json_.Field("live_bytes", run ? std::nullopt : std::optional(memory.live));
      json_.Field("allocations", run ? std::nullopt : std::optional(memory.allocations));
    });
  }

  void LoadField() {
    if (!report_.start_up) return json_.Field("load", std::nullopt);
    const StartUp& start = *report_.start_up;
    const Loading loading = start.loading != nullptr ? *start.loading : Loading();
    json_.Key("load").Object([&] {
      json_.Field("total_ns",
                  start.loading != nullptr ? std::optional(loading.total) : std::nullopt);
      json_.Field("page_faults", loading.page_faults);
      json_.Field("first_run_ns", start.first_run);
      json_.Field("first_run_page_faults", start.first_page_faults);
      json_.Key("phases").Objects(loading.phases, [&](const Loading::Phase& phase) {
        json_.Field("name", LoadPhaseName(phase));
        json_.Field("total_ns", phase.time);
      });
    });
  }

  void FindingFields(const Finding& finding) {
    json_.Field("id", finding.id);
    json_.Field("message", finding.message);
    json_.Field("remedy", finding.remedy);
    json_.KnownText("phase", finding.phase);
    json_.Rounded("gain_ns", finding.gain_ns);
    json_.Key("layers").Objects(finding.layers,
                                [&](NodeId id) { WriteLayerIdentity(graph_.nodes[id], json_); });
  }

  void SlowRunFields(const SlowRun& slow) {
    const Profile& profile = report_.profile;
    const Run& run = profile.runs[slow.run];
    json_.Field("begin_ns", run.begin - profile.runs[report_.selection.runs.front()].begin);
    json_.KnownText("began_at", TimeOfDay(profile, run.begin));
    json_.Field("pid", profile.PidOf(run));
    json_.KnownText("phase", profile.names[run.phase]);
    json_.Field("triggered_snapshot", slow.is_snapshots);
    json_.Field("latency_ns", run.latency());
    json_.Rounded("usual_ns", slow.usual_ns);
    json_.Field("cause", CauseName(slow.cause()));
    json_.Key("extra_ns").Object([&] {
      for (std::size_t i = 0; i < slow.extra_ns.size(); ++i)
        json_.Rounded(CauseName(static_cast<SlowRun::Cause>(i)), slow.extra_ns[i]);
    });
    json_.Key("rows").Objects(slow.rows, [&](const SlowRun::SlowRow& row) {
      json_.Field("id", row.id);
      json_.Field("name", row.title);
      json_.Rounded("usual_ns", row.usual_ns);
      json_.Rounded("extra_ns", row.extra_ns);
    });
    json_.Field("overlapping", slow.overlapping);
    json_.Field("usual_overlapping", slow.usual_overlapping);
    json_.Key("dimensions").Objects(slow.dimensions, [&](const SlowRun::Dimension& dimension) {
      json_.Field("name", dimension.name);
      json_.Field("size", dimension.size);
      json_.Field("usual", dimension.usual);
    });
  }

  const Report& report_;
  const Graph& graph_;
  bool is_for_page_;
  JsonWriter& json_;
};

}  // namespace

Status WriteJson(std::span<const Report> reports, const Screen& /*screen*/, Sink& sink) {
  JsonWriter json(sink);
  ReportWriter(reports.front(), false, json).Write();
  json.Finish();
  return {};
}

std::string JsonForPage(const Report& report) {
  return JsonText([&](JsonWriter& json) { ReportWriter(report, true, json).Write(); });
}

}  // namespace opline
