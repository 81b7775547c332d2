#include "exporters/json/row_fields.h"

#include <fmt/core.h>

#include "analysis/cost/row_costs.h"
#include "analysis/threads.h"
#include "base/strings.h"
#include "exporters/json/shared_fields.h"
#include "exporters/words.h"

namespace opline {
namespace {

class RowWriter {
 public:
  RowWriter(const Report& report, JsonWriter& json)
      : report_(report), graph_(report.layer_costs->graph()), json_(json) {}

  void RowFields(const Row& row) {
    json_.Field("id", row.id);
    json_.Field("name", row.name);
    json_.KnownText("type", row.type);
    json_.KnownText("backend", row.backend);
    json_.KnownText("kind", row.kind ? KindName(*row.kind) : "");
    json_.KnownText("link", row.link ? LinkName(*row.link) : "");
    json_.Key("layers").Objects(row.layers, [&](NodeId id) {
      LayerFields(graph_.nodes[id]);
      CostFields(CostOfLayer(*report_.layer_costs, id));
    });
    json_.Key("steps").Objects(row.steps, [&](StepId id) {
      json_.Field("name", report_.profile.steps[id].name);
      const Step& step = report_.profile.steps[id];
      json_.KnownText("type", step.type);
      if (step.precision.empty()) return;
      json_.KnownText("kernel", step.kernel);
      json_.Field("precision", step.precision);
    });
    json_.Field("serves", row.serves);
    if (row.subtree) json_.Field("parent", row.subtree->parent);
    if (row.kernel) json_.Field("kernel", row.kernel);
    if (row.blocks) BlockFields(*row.blocks);
    json_.Field("launch_only", row.launch_only);
    json_.Field("calls", row.calls);
    json_.Field("total_ns", row.total());
    json_.Rounded("typical_ns", row.per_run ? row.typical_ns : std::nullopt);
    json_.Field("host_ns", row.host);
    json_.Field("wait_ns", row.wait);
    json_.Field("device_ns", row.device);
    json_.Field("workers_ns", row.jobs.busy());
    json_.Field("inclusive_ns", row.inclusive);
    WriteStats("per_run", row.per_run, json_);
    GrowthField(row.growth);
    JobFields(row.jobs);
    if (row.kernel && row.device) LaunchFields(row.launches);
    if (report_.by == Grouping::kThread) {
      json_.Field("thread", row.thread);
      json_.Field("utilisation", Utilisation(row, report_.accounting));
    }
    json_.Field("allocated_bytes", row.allocated_bytes);
    MemoryField(row.memory);
    CodeField(row.code);
    json_.Field("first_run_ns", row.first_run);
    json_.Key("counters").Object([&] {
      for (std::size_t i = 0; i < row.counters.size(); ++i) {
        const CounterSummary& summary = report_.counters.summaries[i];
        if (summary.by_step)
          WriteAmount(summary.key, row.counters[i].Value(summary.counter->absolute), json_);
      }
    });
    CostFields(row.cost);
    json_.Field("flops_per_second", row.PerSecond(row.cost.flops));
    json_.Field("bytes_per_second", row.PerSecond(row.cost.bytes));
    json_.Rounded("weight_bytes", row.cost.weight_bytes);
    json_.Field("weight_bytes_per_second", row.PerSecond(row.cost.weight_bytes));
    json_.Field("intensity", row.cost.intensity());
    json_.KnownText("bound", row.cost.bound ? BoundName(*row.cost.bound) : "");
    json_.Rounded("headroom_ns", row.headroom_ns());
  }

 private:
  void BlockFields(const PooledBlocks& blocks) {
    json_.Field("blocks", blocks.count);
    if (!blocks.odd) return json_.Field("odd_block", std::nullopt);
    json_.Key("odd_block").Object([&, &odd = *blocks.odd] {
      json_.Field("name", odd.name);
      json_.Field("ratio", odd.ratio);
    });
  }

  void GrowthField(const std::optional<Growth>& growth) {
    if (!growth) return json_.Field("growth", std::nullopt);
    json_.Key("growth").Object([&, &known = *growth] {
      json_.Field("exponent", known.exponent);
      json_.Key("mean_ns").Array(known.mean_ns, [&](double ns) { json_.Value(std::llround(ns)); });
    });
  }

  void CodeField(const std::optional<CodeSummary>& known) {
    if (!known) return json_.Field("code", std::nullopt);
    json_.Key("code").Object([&, &code = *known] {
      json_.Field("samples", code.samples);
      json_.Key("kinds").Object([&] {
        for (std::uint32_t i = 0; i < kCodeKindNames.size(); ++i)
          json_.Field(kCodeKindNames[i], code.ShareOf(CodeKindNumbered(i)));
      });
      json_.Key("functions").Objects(code.functions, [&](const CodeSummary::Function& function) {
        json_.Field("name", function.name);
        json_.Field("share", function.share);
      });
    });
  }

  void MemoryField(const std::optional<RowMemory>& known) {
    if (!known) return json_.Field("memory", std::nullopt);
    const bool is_measured = report_.run_memory && report_.run_memory->is_measured;
    json_.Key("memory").Object([&, &memory = *known] {
      json_.Field("held_bytes", memory.held);
      json_.Field("output_bytes", memory.output);
      json_.Field("scratch_bytes", is_measured ? std::optional(memory.scratch) : std::nullopt);
    });
  }

  void CostFields(const Cost& cost) {
    json_.Rounded("flops", cost.flops);
    json_.Rounded("bytes", cost.bytes);
    json_.Rounded("parameters", cost.parameters);
  }

  void JobFields(const JobTotals& jobs) {
    json_.Field("jobs", jobs.count);
    json_.Field("imbalance", jobs.imbalance());
    json_.Key("threads").Objects(jobs.BusyByThread(), [&](const auto& thread) {
      json_.Field("thread", thread.first);
      json_.Field("busy_ns", thread.second);
    });
  }

  void LaunchFields(const LaunchTotals& launches) {
    const auto extents = [&](std::string_view key, const auto& size) {
      json_.Field(key, size[0] == 0 ? std::nullopt : std::optional(Extents(size)));
    };
    json_.Key("launches").Objects(launches.calls, [&](const auto& entry) {
      const auto& [size, queue] = entry.first;
      extents("global_size", size.global);
      extents("local_size", size.local);
      json_.KnownText("queue", report_.profile.names[queue]);
      json_.Field("calls", entry.second);
    });
    json_.Field("queued_ns", launches.since_queued);
    json_.Field("submitted_ns", launches.since_submitted);
    json_.Field("transferred_bytes",
                launches.bytes > 0 ? std::optional(launches.bytes) : std::nullopt);
  }

  void LayerFields(const Node& layer) {
    WriteLayerIdentity(layer, json_);
    json_.KnownText("module", layer.facts.module);
    json_.KnownText("module_class", layer.facts.module_class);
    json_.KnownText("role", layer.facts.role);
    json_.KnownText("source", layer.facts.source);
    json_.Key("attributes").Object([&] {
      for (const Attribute& attribute : layer.attributes) {
        json_.Key(attribute.name);
        std::visit([&](const auto& held) { AttributeValueOf(held); }, attribute.value);
      }
    });
    const auto tensor = [&](TensorId id) { WriteTensorFields(graph_.tensors[id], json_); };
    json_.Key("inputs").Objects(layer.inputs, tensor);
    json_.Key("outputs").Objects(layer.outputs, tensor);
  }

  // ONNX stores single precision: 1e-05 should not read 9.999999747378752e-06.
  static double AsWritten(double value) {
    return ParseNumber<double>(fmt::format("{}", static_cast<float>(value))).value_or(value);
  }
  void AttributeValueOf(const auto& value) { json_.Value(value); }
  void AttributeValueOf(std::monostate) { json_.Value(std::nullopt); }
  void AttributeValueOf(double value) { json_.Value(AsWritten(value)); }
  void AttributeValueOf(const std::vector<double>& values) {
    json_.Array(values, [&](double value) { AttributeValueOf(value); });
  }
  void AttributeValueOf(TensorId id) {
    json_.Object([&] { WriteTensorFields(graph_.tensors[id], json_); });
  }

  const Report& report_;
  const Graph& graph_;
  JsonWriter& json_;
};

}  // namespace

void WriteRowFields(const Report& report, const Row& row, JsonWriter& json) {
  RowWriter(report, json).RowFields(row);
}

void WriteStats(std::string_view key, const std::optional<Stats>& stats, JsonWriter& json) {
  const auto part = [&](double Stats::*member) {
    return stats ? std::optional((*stats).*member) : std::nullopt;
  };
  json.Key(key).Object([&] {
    json.Rounded("mean_ns", part(&Stats::mean));
    json.Rounded("median_ns", part(&Stats::median));
    json.Rounded("min_ns", part(&Stats::min));
    json.Rounded("max_ns", part(&Stats::max));
    json.Rounded("stddev_ns", stats ? stats->stddev : std::nullopt);
    json.Rounded("p90_ns", part(&Stats::p90));
    json.Rounded("p99_ns", part(&Stats::p99));
  });
}

// Most counters count, and a count should read as a whole number.
void WriteAmount(std::string_view key, std::optional<double> value, JsonWriter& json) {
  const bool whole = value && std::abs(*value) < 0x1p53 && *value == std::trunc(*value);
  whole ? json.Field(key, std::llround(*value)) : json.Field(key, value);
}

void WriteTensorFields(const Tensor& tensor, JsonWriter& json) {
  json.Field("name", tensor.name);
  json.KnownText("dtype", tensor.type.data_type);
  if (!tensor.type.shape) return json.Field("shape", std::nullopt);
  json.Key("shape").Array(*tensor.type.shape, [&](std::int64_t extent) {
    json.Value(extent < 0 ? std::nullopt : std::optional(extent));
  });
}

}  // namespace opline
