#include "exporters/json/comparisons.h"

#include <set>
#include <span>

#include "exporters/json/shared_fields.h"

namespace opline {
namespace {

template <typename T>
std::span<const T> First(const std::vector<T>& rows, std::size_t top) {
  return std::span(rows).first(top == 0 ? rows.size() : std::min(top, rows.size()));
}

std::string Document(const char* schema, const auto& write_fields) {
  return JsonText([&](JsonWriter& json) {
    json.Object([&] {
      json.Field("schema", schema);
      write_fields(json);
    });
  });
}

void IntervalField(const std::optional<Interval>& interval, JsonWriter& json) {
  json.Field("interval",
             interval ? std::optional(std::vector{interval->low, interval->high}) : std::nullopt);
}

void ChangeFields(const Change& change, JsonWriter& json) {
  json.Rounded("a_ns", change.a_ns);
  json.Rounded("b_ns", change.b_ns);
  json.Field("ratio", change.ratio);
  IntervalField(change.interval, json);
}

void LayersField(const char* key, const Graph& graph, const std::vector<NodeId>& layers,
                 JsonWriter& json) {
  json.Key(key).Objects(layers, [&](NodeId id) { WriteLayerIdentity(graph.nodes[id], json); });
}

void SideFields(const Diff& diff, int side, JsonWriter& json) {
  std::size_t runs = 0;
  for (const CountedRuns& sample : diff.side(side))
    runs += sample.selection().run_count().value_or(0);
  const CountedRuns& sample = diff.sample(side);
  json.Field("model", sample.model().name);
  json.KnownText("runtime", sample.model().runtime);
  json.KnownText("runtime_version", sample.model().runtime_version);
  json.Field("runs", runs > 0 ? std::optional(runs) : std::nullopt);
  json.KnownText("phase", sample.Property("phase"));
  json.Field("processes", diff.side(side).size());
  json.Field("complete", sample.profile().complete);
  json.Field("aligned", diff.aligned[side]);
  json.Field("waiting_share", diff.WaitingShare(side));
}

void PartFields(const PartChange& part, JsonWriter& json) {
  json.Field("model", part.sample(0).model().name);
  json.Field("b_model", part.sample(1).model().name);
  json.KnownText("phase", part.sample(0).Property("phase"));
  ChangeFields(part.wall, json);
  json.Field("verdict", VerdictName(part.wall.verdict));
  json.KnownText("gate", part.gate ? GateName(*part.gate) : "");
}

void OutputsField(const std::optional<OutputDifference>& outputs, JsonWriter& json) {
  if (!outputs) return json.Field("outputs", std::nullopt);
  json.Key("outputs").Object([&] {
    json.Field("largest_difference", outputs->largest);
    json.Field("largest_absolute_difference", outputs->largest_absolute);
    json.Field("cosine", outputs->cosine);
  });
}

void RowFields(const Diff& diff, const DiffRow& row, JsonWriter& json) {
  json.Field("id", row.id());
  json.Field("name", row.name());
  json.KnownText("type", row.type());
  for (const auto& [key, side] : {std::pair{"layers", row.side()}, {"b_layers", 1}}) {
    std::vector<NodeId> layers;
    std::set<NodeId> listed;
    for (const Row* part : row.group.rows[side]) {
      for (const NodeId layer : part->layers) {
        if (listed.insert(layer).second) layers.push_back(layer);
      }
    }
    LayersField(key, diff.sample(side).model().graph, layers, json);
  }
  json.Field("a_rows", row.group.Ids(0));
  json.Field("b_rows", row.group.Ids(1));
  ChangeFields(row.change, json);
  json.Field("verdict", VerdictName(row.change.verdict));
}

void ScalingFields(const Scaling& scaling, JsonWriter& json) {
  json.Key("times_ns").Array(scaling.times_ns, [&](std::optional<double> time) {
    json.Value(time ? std::optional(std::llround(*time)) : std::nullopt);
  });
  json.Field("exponent", scaling.exponent);
  IntervalField(scaling.exponent_interval, json);
}

}  // namespace

std::string JsonOf(const Diff& diff, std::size_t top) {
  return Document("opline.diff/1", [&](JsonWriter& json) {
    json.Field("verdict", VerdictName(diff.wall().verdict));
    json.Key("wall").Object([&] { ChangeFields(diff.wall(), json); });
    json.Field("fail_on", diff.fail_on);
    json.Field("failed", diff.gate == Gate::kFailed);
    json.KnownText("gate", diff.gate ? GateName(*diff.gate) : "");
    json.Key("parts").Objects(diff.parts, [&](const PartChange& part) { PartFields(part, json); });
    OutputsField(diff.outputs, json);
    json.Key("a").Object([&] { SideFields(diff, 0, json); });
    json.Key("b").Object([&] { SideFields(diff, 1, json); });
    json.Field("interleaved", diff.interleaved);
    json.Key("machine").Object([&] {
      json.Field("unchanged_layers_ratio", diff.machine.by_layers);
      json.Field("probe_ratio", diff.machine.by_probe);
      json.Field("corrected", diff.machine.is_confirmed);
    });
    json.Key("setup").Objects(diff.setup, [&](const SetupDifference& difference) {
      json.Field("key", difference.key);
      json.KnownText("a", difference.values[0]);
      json.KnownText("b", difference.values[1]);
    });
    json.Key("rows").Objects(First(diff.rows, top),
                             [&](const DiffRow& row) { RowFields(diff, row, json); });
    LayersField("added", diff.sample(1).model().graph, diff.layers_only_in[1], json);
    LayersField("removed", diff.sample(0).model().graph, diff.layers_only_in[0], json);
    json.Field("warnings", diff.warnings);
  });
}

std::string JsonOf(const Sweep& sweep, std::size_t top) {
  return Document("opline.sweep/1", [&](JsonWriter& json) {
    json.Field("model", sweep.model);
    json.KnownText("phase", sweep.phase);
    json.Field("parameter", sweep.parameter);
    json.Field("values", sweep.values);
    json.Key("wall").Object([&] { ScalingFields(sweep.wall, json); });
    json.Key("rows").Objects(First(sweep.lines, top), [&](const Sweep::Line& line) {
      json.Field("id", line.id);
      json.Field("name", line.name);
      json.KnownText("type", line.type);
      LayersField("layers", *line.graph, line.layers, json);
      ScalingFields(line.scaling, json);
    });
    json.Field("warnings", sweep.warnings);
  });
}

std::string JsonOf(const Tuning& tuning, std::size_t /*top*/) {
  return Document("opline.tune/1", [&](JsonWriter& json) {
    json.Field("model", tuning.model);
    if (tuning.overall) json.Key("gain").Object([&] { ChangeFields(*tuning.overall, json); });
    if (!tuning.overall) json.Field("gain", std::nullopt);
    const auto fields = [&](const Attempt& attempt) {
      json.Field("id", attempt.id);
      json.Field("remedy", attempt.remedy);
      json.Field("kept", attempt.kept);
      json.KnownText("refused", attempt.refusal);
      json.Field("output_difference", attempt.output_difference);
      json.Field("output_cosine", attempt.output_cosine);
      ChangeFields(attempt.change, json);
      json.KnownText("verdict", attempt.refusal.empty() ? VerdictName(attempt.change.verdict) : "");
    };
    json.Key("attempts").Objects(tuning.attempts, fields);
    if (const std::optional<Attempt>& loading = tuning.loading)
      json.Key("loading").Object([&, &one = *loading] { fields(one); });
    if (!tuning.loading) json.Field("loading", std::nullopt);
    json.Key("runtimes").Objects(tuning.rivals, [&](const Rival& rival) {
      fields(rival.attempt);
      json.Key("deciding").Objects(rival.deciding, [&](const Rival::Layer& layer) {
        json.Field("name", layer.name);
        json.Field("a_ns", std::llround(layer.a_ns.value_or(0)));
        json.Field("b_ns", std::llround(layer.b_ns.value_or(0)));
      });
    });
    json.Field("written", tuning.written);
    json.Field("warnings", tuning.warnings);
  });
}

std::string JsonOf(const Roof& roof, std::size_t /*top*/) {
  return Document("opline.roof/1", [&](JsonWriter& json) { WriteRoofFields(roof, json); });
}

}  // namespace opline
