#pragma once

#include <concepts>

#include "profile/profile.h"

// The numbers of the fields of a stored profile. They are part of the file format, and so are the
// values of the enums: add to them, and change none.
namespace opline {

template <typename Self, typename T>
concept MaybeConst = std::same_as<std::remove_const_t<Self>, T>;

// clang-format off
void Fields(MaybeConst<Tensor> auto& self, auto field) {
  field(1, self.name), field(2, self.type), field(3, self.extent_names), field(4, self.subgraph);
  field(5, self.producer), field(6, self.is_initializer);
}
void Fields(MaybeConst<Attribute> auto& self, auto field) { field(1, self.name), field(2, self.value); }
void Fields(MaybeConst<Node> auto& self, auto field) {
  field(1, self.name), field(2, self.type), field(3, self.domain), field(4, self.subgraph);
  field(5, self.index), field(6, self.attributes), field(7, self.inputs), field(8, self.outputs);
  field(9, self.bodies);
}
void Fields(MaybeConst<Subgraph> auto& self, auto field) {
  field(1, self.parent), field(2, self.role), field(3, self.is_call), field(4, self.nodes);
  field(5, self.inputs), field(6, self.outputs), field(7, self.name);
}
void Fields(MaybeConst<Graph> auto& self, auto field) {
  field(1, self.nodes), field(2, self.tensors), field(3, self.subgraphs);
  field(4, self.inputs_override_initializers), field(5, self.format);
}
void Fields(MaybeConst<RemovedLayer> auto& self, auto field) { field(1, self.layer), field(2, self.reason); }
void Fields(MaybeConst<Averages> auto& self, auto field) {
  field(1, self.runs), field(2, self.mean), field(3, self.min), field(4, self.max), field(5, self.stddev);
}
void Fields(MaybeConst<Model> auto& self, auto field) {
  field(1, self.name), field(2, self.runtime), field(3, self.runtime_version);
  field(4, self.properties), field(5, self.graph), field(6, self.removed), field(7, self.warnings);
  field(8, self.averages), field(9, self.shapes_for);
}
void Fields(MaybeConst<Step> auto& self, auto field) {
  field(1, self.model), field(2, self.name), field(3, self.type), field(4, self.backend);
  field(5, self.launch_only), field(6, self.waits), field(7, self.stand_in), field(8, self.parent);
  field(9, self.order), field(10, self.inputs), field(11, self.outputs), field(12, self.kind);
  field(13, self.link), field(14, self.layers), field(15, self.module);
  field(16, self.names_its_row), field(17, self.calls), field(18, self.median);
}
void Fields(MaybeConst<Run> auto& self, auto field) {
  field(1, self.model), field(2, self.phase), field(3, self.mark), field(4, self.whole);
  field(5, self.parallel), field(6, self.slowed), field(7, self.inputs), field(8, self.begin);
  field(9, self.duration);
}
void Fields(MaybeConst<ExecutionColumns> auto& self, auto field) {
  field(1, self.begin), field(2, self.duration), field(3, self.self), field(4, self.step);
  field(5, self.run), field(6, self.thread);
}
void Fields(MaybeConst<Input> auto& self, auto field) { field(1, self.name), field(2, self.type); }
void Fields(MaybeConst<Place> auto& self, auto field) { field(1, self.step), field(2, self.run); }
void Fields(MaybeConst<WorkSize> auto& self, auto field) {
  field(1, self.global[0]), field(2, self.global[1]), field(3, self.global[2]);
  field(4, self.local[0]), field(5, self.local[1]), field(6, self.local[2]);
}
void Fields(MaybeConst<DeviceKernel> auto& self, auto field) {
  field(1, self.name), field(2, self.device), field(3, self.queue), field(4, self.place);
  field(5, self.begin), field(6, self.duration), field(7, self.since_queued);
  field(8, self.since_submitted), field(9, self.size), field(10, self.bytes);
}
void Fields(MaybeConst<Worker> auto& self, auto field) {
  field(1, self.thread), field(2, self.begin), field(3, self.duration), field(4, self.busy);
}
void Fields(MaybeConst<Job> auto& self, auto field) {
  field(1, self.name), field(2, self.pool), field(3, self.place), field(4, self.threads);
  field(5, self.caller), field(6, self.begin), field(7, self.duration), field(8, self.workers);
}
void Fields(MaybeConst<Scope> auto& self, auto field) { field(1, self.parent), field(2, self.name); }
void Fields(MaybeConst<ScopeSpan> auto& self, auto field) {
  field(1, self.scope), field(2, self.run), field(3, self.duration), field(4, self.self);
  field(5, self.begin), field(6, self.thread);
}
void Fields(MaybeConst<Counter> auto& self, auto field) {
  field(1, self.backend), field(2, self.category), field(3, self.name), field(4, self.description);
  field(5, self.unit), field(6, self.device), field(7, self.set), field(8, self.core);
  field(9, self.absolute), field(10, self.selected), field(11, self.unavailable);
  field(12, self.around);
}
void Fields(MaybeConst<CounterValue> auto& self, auto field) {
  field(1, self.counter), field(2, self.place), field(3, self.around), field(4, self.value);
  field(5, self.time);
}
void Fields(MaybeConst<MemoryEvent> auto& self, auto field) {
  field(1, self.kind), field(2, self.process), field(3, self.time), field(4, self.address);
  field(5, self.bytes), field(6, self.name), field(7, self.place);
}
void Fields(MaybeConst<LatencySamples> auto& self, auto field) {
  field(1, self.profiled), field(2, self.unprofiled), field(3, self.paired);
}
void Fields(MaybeConst<Profile> auto& self, auto field) {
  field(1, self.format), field(2, self.properties), field(3, self.models);
  field(4, self.loose_model), field(5, self.steps), field(6, self.names), field(7, self.runs);
  field(8, self.held.executions), field(9, self.inputs), field(10, self.held.kernels), field(11, self.held.jobs);
  field(12, self.scopes), field(13, self.held.scope_spans), field(14, self.counters);
  field(15, self.held.counter_values), field(16, self.held.memory), field(17, self.marks_warmup);
  field(18, self.overhead), field(19, self.open_steps), field(20, self.has_blind_spots);
  field(21, self.is_excerpt), field(22, self.complete), field(23, self.warnings);
  field(24, self.is_laid_out);
}
void Fields(MaybeConst<TensorType> auto& self, auto field) { TensorType::Fields(self, field); }
// clang-format on

}  // namespace opline
