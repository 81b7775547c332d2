#include "analysis/anonymize.h"

#include <re2/re2.h>

#include "base/gpu_attributes.h"
#include "base/strings.h"

namespace opline {
namespace {

// A runtime can set properties of its own, so only those that we know are kept.
void KeepKnown(Properties& properties) {
  std::erase_if(properties, [](const auto& property) {
    const bool is_machines = property.first.starts_with("roof_") ||
                             property.first.starts_with(GpuAttributes::KeyFor("GPU "));
    return !is_machines && !IsOneOf(property.first, {"backend",
                                                     "clock",
                                                     "cores",
                                                     "context_switches",
                                                     "counters",
                                                     "cpu",
                                                     "cpu_limit_percent",
                                                     "delay_ms",
                                                     "device_timer",
                                                     "duration_ms",
                                                     "graph",
                                                     "inputs",
                                                     "items",
                                                     "keep_last_ms",
                                                     "opline_version",
                                                     "prefill_threads",
                                                     "sample_every",
                                                     "slow_run_begin_ns",
                                                     "software",
                                                     "speed_probe_ns",
                                                     "threads",
                                                     "timer",
                                                     "warmup"});
  });
}

void DropPaths(std::string& text) {
  static const RE2 quoted(R"('(?:[~.]*/|[A-Za-z]:\\)[^']*')", RE2::Latin1);
  static const RE2 bare(R"re((^|[\s("=])(?:[~.]*/|[A-Za-z]:\\)[^\s)"]+)re", RE2::Latin1);
  RE2::GlobalReplace(&text, quoted, "'...'");
  RE2::GlobalReplace(&text, bare, "\\1...");
}

void DropValues(Graph& graph) {
  for (Node& node : graph.nodes) {
    std::string& source = node.facts.source;
    source.erase(0, source.find_last_of("/\\") + 1);
    for (Attribute& attribute : node.attributes) {
      if (!attribute.is_setting) attribute.value = std::monostate();
    }
  }
  // Short lists of integers are shapes and axes, which costs need.
  for (Tensor& tensor : graph.tensors) {
    if (!IsOneOf(tensor.type.data_type, {"int32", "int64"})) tensor.values.reset();
  }
  for (Subgraph& subgraph : graph.subgraphs) subgraph.name.clear();
}

}  // namespace

void Anonymize(Profile& profile) {
  KeepKnown(profile.properties);
  for (std::string& warning : profile.warnings) DropPaths(warning);
  for (Counter& counter : profile.counters) DropPaths(counter.unavailable);
  for (Model& model : profile.models) {
    KeepKnown(model.properties);
    DropValues(model.graph);
    model.name.erase(0, model.name.find_last_of("/\\") + 1);
    for (std::string& warning : model.warnings) DropPaths(warning);
  }
}

}  // namespace opline
