#include <bit>

#include "base/proto.h"
#include "profile/stored.h"
#include "profile/stored_messages.h"

namespace opline {
namespace {

// Each overload of `Of` makes the message of one part of a profile.
struct Storing {
  template <typename Id>
  requires std::is_enum_v<Id>
  static stored::Id Of(Id id) { return static_cast<stored::Id>(id); }
  static stored::Time Of(Nanos time) { return time.count(); }
  static stored::Real Of(double value) { return std::bit_cast<stored::Real>(value); }
  static std::string Of(const std::string& text) { return text; }
  static TensorType Of(const TensorType& type) { return type; }

  template <typename T>
  static auto Of(const std::optional<T>& value) {
    return value ? std::optional(Of(*value)) : std::nullopt;
  }
  static auto Each(const auto& list) {
    std::vector<decltype(Of(*list.begin()))> items;
    items.reserve(list.size());
    for (const auto& item : list) items.push_back(Of(item));
    return items;
  }

  static stored::StepKind Of(StepKind kind) {
    if (kind == StepKind::kLayer) return stored::StepKind::kLayer;
    return kind == StepKind::kInserted ? stored::StepKind::kInserted : stored::StepKind::kUnmapped;
  }
  static stored::RunMark Of(Run::Mark mark) {
    if (mark == Run::Mark::kWarmup) return stored::RunMark::kWarmup;
    return mark == Run::Mark::kSetup ? stored::RunMark::kSetup : stored::RunMark::kNone;
  }
  static stored::Level Of(Counter::Level level) {
    if (level == Counter::Level::kRun) return stored::Level::kRun;
    return level == Counter::Level::kStep ? stored::Level::kStep : stored::Level::kRecording;
  }
  static stored::MemoryKind Of(MemoryEvent::Kind kind) {
    if (kind == MemoryEvent::Kind::kAllocation) return stored::MemoryKind::kAllocation;
    return kind == MemoryEvent::Kind::kRelease ? stored::MemoryKind::kRelease
                                               : stored::MemoryKind::kAnnotation;
  }

  static stored::Property Of(const Properties::value_type& property) {
    return {property.first, property.second};
  }
  static stored::Input Of(const Input& input) { return {input.name, input.type}; }
  static stored::List<stored::Input> Of(const std::vector<Input>& inputs) { return {Each(inputs)}; }

  static stored::Tensor Of(const Tensor& tensor) {
    return {tensor.name,         tensor.type,         {tensor.extent_names},
            Of(tensor.subgraph), Of(tensor.producer), tensor.is_initializer};
  }
  static stored::Attribute Of(const Attribute& attribute) {
    const AttributeValue& value = attribute.value;
    stored::AttributeValue out;
    if (const auto* held = std::get_if<std::int64_t>(&value)) out.integer = *held;
    if (const auto* held = std::get_if<double>(&value)) out.real = Of(*held);
    if (const auto* held = std::get_if<std::string>(&value)) out.text = *held;
    if (const auto* held = std::get_if<std::vector<std::int64_t>>(&value)) out.integers = *held;
    if (const auto* held = std::get_if<std::vector<double>>(&value)) out.reals = Each(*held);
    if (const auto* held = std::get_if<std::vector<std::string>>(&value))
      out.texts = stored::List<std::string>{*held};
    if (const auto* held = std::get_if<TensorId>(&value)) out.tensor = Of(*held);
    return {attribute.name, out};
  }
  static stored::Node Of(const Node& node) {
    return {node.name,           node.type,          node.domain,
            Of(node.subgraph),   node.index,         {Each(node.attributes)},
            Each(node.inputs),   Each(node.outputs), Each(node.bodies),
            Of(node.facts.kind), node.facts.module,  node.facts.module_class,
            node.facts.source};
  }
  static stored::Subgraph Of(const Subgraph& subgraph) {
    return {Of(subgraph.parent),   subgraph.role,          subgraph.is_call, Each(subgraph.nodes),
            Each(subgraph.inputs), Each(subgraph.outputs), subgraph.name};
  }
  static stored::Graph Of(const Graph& graph) {
    return {{Each(graph.nodes)},
            {Each(graph.tensors)},
            {Each(graph.subgraphs)},
            graph.inputs_override_initializers,
            graph.format};
  }

  static stored::RemovedLayer Of(const RemovedLayer& removed) {
    return {Of(removed.layer), removed.reason};
  }
  static stored::Averages Of(const Averages& averages) {
    return {averages.runs,       Of(averages.mean),    Of(averages.min),  Of(averages.max),
            Of(averages.stddev), averages.has_latency, Of(averages.phase)};
  }
  static stored::Backend Of(const std::pair<const std::string, Backend>& named) {
    const Backend& backend = named.second;
    return {named.first, Of(backend.kind), Of(backend.timer_resolution),
            backend.dequantizes_weights};
  }
  static stored::Work Of(const Work& work) {
    stored::Work out;
    if (const auto& counts = work.arithmetic)
      out.arithmetic = {Of(counts->multiply_adds), Of(counts->simple), Of(counts->functions)};
    if (work.traffic && work.traffic->tells_weights_apart)
      out.traffic = {Of(work.traffic->weights)};
    if (work.traffic) out.traffic.push_back(Of(work.traffic->activations));
    return out;
  }
  static stored::Process Of(const std::pair<const ProcessId, Process>& numbered) {
    const Process& process = numbered.second;
    return {Of(numbered.first), process.pid, {process.threads.begin(), process.threads.end()}};
  }
  static stored::LoadPhase Of(const Loading::Phase& phase) {
    return {static_cast<std::uint32_t>(phase.kind), phase.name, Of(phase.time)};
  }
  static stored::Loading Of(const Loading& loading) {
    return {{Each(loading.phases)}, loading.page_faults};
  }
  static stored::Block Of(const Footprint::Block& block) {
    return {block.bytes, block.first, block.last, block.is_scratch};
  }
  static stored::Footprint Of(const Footprint& footprint) {
    return {
        Of(footprint.time), footprint.is_planned, Each(footprint.steps), {Each(footprint.blocks)}};
  }
  static stored::CodeSite Of(const CodeSite& site) {
    return {static_cast<std::uint32_t>(site.kind), site.function};
  }
  static stored::CodeSample Of(const CodeSample& sample) {
    return {Of(sample.step), Of(sample.run), Of(sample.site)};
  }
  static stored::Model Of(const Model& model) {
    return {.name = model.name,
            .runtime = model.runtime,
            .runtime_version = model.runtime_version,
            .properties = {Each(model.properties)},
            .graph = Of(model.graph),
            .removed = {Each(model.removed)},
            .warnings = {model.warnings},
            .averages = Of(model.averages),
            .shapes_for = Of(model.shapes_for),
            .backends = {Each(model.backends)},
            .loading = Of(model.loading),
            .footprints = {Each(model.footprints)}};
  }
  static stored::Step Of(const Step& step) {
    return {.model = Of(step.model),
            .name = step.name,
            .type = step.type,
            .backend = step.backend,
            .launch_only = step.launch_only,
            .waits = step.waits,
            .stand_in = step.stand_in,
            .parent = Of(step.parent),
            .order = step.order,
            .inputs = {step.inputs},
            .outputs = {step.outputs},
            .kind = Of(step.kind),
            .is_inferred = step.link == Link::kInferred,
            .layers = Each(step.layers),
            .module = step.module,
            .names_its_row = step.names_its_row,
            .calls = step.calls,
            .median = Of(step.median),
            .work = Of(step.work),
            .kernel = step.kernel,
            .precision = step.precision};
  }
  static stored::Scope Of(const Scope& scope) { return {Of(scope.parent), Of(scope.name)}; }
  static stored::Counter Of(const Counter& counter) {
    return {counter.backend,        counter.category, counter.name,        counter.description,
            counter.unit,           counter.device,   counter.set,         counter.core,
            counter.absolute,       counter.selected, counter.unavailable, Of(counter.around),
            counter.times_transfers};
  }
  static stored::Overhead Of(const LatencySamples& overhead) {
    return {Each(overhead.profiled), Each(overhead.unprofiled), overhead.paired};
  }

  static stored::Scheduling Of(const Scheduling& from) {
    stored::Scheduling out{Of(from.metered), Of(from.placed), Of(from.asleep), from.stalls,
                           from.is_known};
    out.page_faults = from.page_faults;
    if (const auto& load = from.load)
      out.load =
          Each(std::vector<double>{load->others_running, load->others_waiting, load->throttled});
    return out;
  }
  static stored::Run Of(const Run& run) {
    const Run::OnDevice device = run.device.value_or(Run::OnDevice());
    return {.model = Of(run.model),
            .phase = Of(run.phase),
            .mark = Of(run.mark),
            .whole = run.whole,
            .parallel = run.parallel,
            .slowed = run.slowed,
            .inputs = Of(run.inputs),
            .begin = Of(run.begin),
            .duration = Of(run.duration),
            .process = Of(run.process),
            .items = run.items,
            .context = run.context,
            .is_of_no_thread = run.is_of_no_thread,
            .scheduling = Of(run.scheduling),
            .device_end = run.device ? std::optional(Of(device.end)) : std::nullopt,
            .device_begin = Of(device.begin),
            .backlog = Of(device.backlog),
            .is_nested = run.is_nested,
            .ended_with_gaps = run.has_ended && !run.whole,
            .scope = Of(run.scope),
            .shapes = Of(run.shapes),
            .input_sizes = Of(run.input_sizes),
            .shape_sizes = Of(run.shape_sizes),
            .is_for_samples = run.is_for_samples};
  }
  static stored::StepShapes Of(const RunShapes::OfStep& one) {
    return {Of(one.step), one.calls, {one.inputs}, {one.outputs}};
  }
  static stored::TensorShape Of(const RunShapes::OfTensor& one) {
    return {Of(one.tensor), one.type, one.depends_on_values};
  }
  static stored::RunShapes Of(const RunShapes& shapes) {
    return {{Each(shapes.steps)}, {Each(shapes.tensors)}};
  }
  static stored::Executions Of(const std::vector<Execution>& executions) {
    stored::Executions columns;
    Nanos last{};
    for (const Execution& execution : executions) {
      columns.begin_change.push_back(Of(execution.begin - std::exchange(last, execution.begin)));
      columns.duration.push_back(Of(execution.duration));
      columns.self_time.push_back(Of(execution.self));
      columns.step.push_back(Of(execution.step));
      columns.run.push_back(Of(execution.run));
      columns.thread.push_back(execution.thread);
      columns.preempted.push_back(execution.preempted_ns);
    }
    return columns;
  }
  static stored::Place Of(const Place& place) { return {Of(place.step), Of(place.run)}; }
  static stored::Kernel Of(const DeviceKernel& kernel) {
    return {.name = Of(kernel.name),
            .device = Of(kernel.device),
            .queue = Of(kernel.queue),
            .place = Of(kernel.place),
            .begin = Of(kernel.begin),
            .duration = Of(kernel.duration),
            .since_queued = Of(kernel.since_queued),
            .since_submitted = Of(kernel.since_submitted),
            .size = {kernel.size.global, kernel.size.local},
            .bytes = kernel.bytes,
            .counts_as_call = kernel.counts_as_call};
  }
  static stored::Worker Of(const Worker& worker) {
    return {worker.thread, Of(worker.begin), Of(worker.duration), Of(worker.busy),
            Of(worker.in_steps)};
  }
  static stored::Job Of(const Job& job) {
    return {Of(job.name),     Of(job.pool),        Of(job.place),
            job.threads,      job.caller,          Of(job.begin),
            Of(job.duration), {Each(job.workers)}, Of(job.caller_in_steps)};
  }
  static stored::ScopeSpan Of(const ScopeSpan& span) {
    return {Of(span.scope), Of(span.run),   Of(span.duration),
            Of(span.self),  Of(span.begin), span.thread};
  }
  static stored::CounterValue Of(const CounterValue& value) {
    return {Of(value.counter), Of(value.place), Of(value.around), Of(value.value), Of(value.time)};
  }
  static stored::MemoryEvent Of(const MemoryEvent& event) {
    return {Of(event.kind), event.process,  Of(event.time), event.address,
            event.bytes,    Of(event.name), Of(event.place)};
  }
};

}  // namespace

std::string EncodeCatalog(const Profile& profile) {
  stored::List<stored::Sizes> sizes;
  for (const Sizes& one : profile.sizes) sizes.items.push_back({one});
  return proto::Encode(stored::Catalog{.format = profile.format,
                                       .properties = {Storing::Each(profile.properties)},
                                       .models = {Storing::Each(profile.models)},
                                       .loose_model = Storing::Of(profile.loose_model),
                                       .steps = {Storing::Each(profile.steps)},
                                       .names = {Storing::Each(profile.names)},
                                       .inputs = {Storing::Each(profile.inputs)},
                                       .scopes = {Storing::Each(profile.scopes)},
                                       .counters = {Storing::Each(profile.counters)},
                                       .marks_warmup = profile.marks_warmup,
                                       .overhead = Storing::Of(profile.overhead),
                                       .open_steps = Storing::Each(profile.open_steps),
                                       .has_blind_spots = profile.has_blind_spots,
                                       .is_excerpt = profile.is_excerpt,
                                       .complete = profile.complete,
                                       .warnings = {profile.warnings},
                                       .is_laid_out = profile.is_laid_out,
                                       .processes = {Storing::Each(profile.processes)},
                                       .shapes = {Storing::Each(profile.shapes)},
                                       .sizes = std::move(sizes),
                                       .may_lack_runs = profile.may_lack_runs,
                                       .sites = {Storing::Each(profile.sites)}});
}

std::string EncodeRuns(const Profile& profile, std::size_t first, std::size_t count) {
  stored::Window window;
  for (std::size_t i = first; i < first + count; ++i)
    window.runs.items.push_back(Storing::Of(profile.runs[static_cast<RunId>(i)]));
  return proto::Encode(window);
}

std::string EncodeWindow(const Window& window) {
  return proto::Encode(stored::Window{.executions = Storing::Of(window.executions),
                                      .kernels = {Storing::Each(window.kernels)},
                                      .jobs = {Storing::Each(window.jobs)},
                                      .scope_spans = {Storing::Each(window.scope_spans)},
                                      .counter_values = {Storing::Each(window.counter_values)},
                                      .memory = {Storing::Each(window.memory)},
                                      .follows_time = window.follows_time,
                                      .finished_runs = Storing::Each(window.finished_runs),
                                      .reached = Storing::Of(window.reached),
                                      .open_since = Storing::Each(window.open_since),
                                      .samples = {Storing::Each(window.samples)}});
}

std::string EncodeGraph(const Graph& graph) {
  return proto::Encode(
      stored::Catalog{.models = {{{.graph = Storing::Of(graph)}}}, .names = {{std::string()}}});
}

}  // namespace opline
