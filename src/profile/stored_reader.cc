#include <algorithm>
#include <bit>
#include <cmath>

#include "base/proto.h"
#include "profile/stored.h"
#include "profile/stored_messages.h"

namespace opline {
namespace {

// Turns messages into parts of a profile, and notes whether all were sound.
class Restoring {
 public:
  explicit Restoring(const Profile& profile)
      : profile_(profile),
        models_(profile.models.size()),
        steps_(profile.steps.size()),
        names_(profile.names.size()) {}

  bool is_sound() const { return is_sound_; }

  void ReadCatalog(stored::Catalog& catalog, Profile& profile) {
    models_ = catalog.models.items.size();
    steps_ = catalog.steps.items.size();
    names_ = catalog.names.items.size();
    profile.format = catalog.format;
    profile.properties = PropertiesOf(catalog.properties);
    for (stored::Model& model : catalog.models.items) profile.models.Add(ModelOf(model));
    profile.loose_model = Within<ModelId>(catalog.loose_model, models_);
    if (!is_sound_) return;
    for (stored::Step& step : catalog.steps.items) profile.steps.Add(StepOf(step));
    profile.names = {};
    for (std::string& name : catalog.names.items) profile.names.Add(std::move(name));
    for (const auto& inputs : catalog.inputs.items) profile.inputs.Add(InputsOf(inputs));
    for (stored::RunShapes& shapes : catalog.shapes.items) profile.shapes.Add(ShapesOf(shapes));
    for (std::size_t i = 1; i < catalog.sizes.items.size(); ++i)
      profile.sizes.Add(std::move(catalog.sizes.items[i].values));
    for (const stored::Scope& scope : catalog.scopes.items)
      profile.scopes.Add(
          {Within<ScopeId>(scope.parent, profile.scopes.size()), NameOf(scope.name)});
    for (const stored::Counter& one : catalog.counters.items) {
      profile.counters.Add({one.backend, one.category, one.name, one.description, one.unit,
                            one.device, one.set, one.core, one.absolute, one.selected,
                            one.unavailable, LevelOf(one.around), one.times_transfers});
    }
    for (stored::CodeSite& site : catalog.sites.items)
      profile.sites.Add({CodeKindNumbered(site.kind), std::move(site.function)});
    profile.marks_warmup = catalog.marks_warmup;
    if (const auto& overhead = catalog.overhead)
      profile.overhead = {Times(overhead->profiled), Times(overhead->unprofiled), overhead->paired};
    profile.open_steps = Within<StepId>(catalog.open_steps, steps_);
    profile.has_blind_spots = catalog.has_blind_spots;
    profile.may_lack_runs = catalog.may_lack_runs;
    profile.is_excerpt = catalog.is_excerpt;
    profile.complete = catalog.complete;
    profile.warnings = catalog.warnings.items;
    profile.is_laid_out = catalog.is_laid_out;
    for (const auto& [id, pid, threads] : catalog.processes.items)
      profile.processes[ProcessId{id}] = {pid, {threads.begin(), threads.end()}};
    Require(names_ > 0 && is_sound_ && HasNoCycleOfStandIns(profile));
  }

  Run RunOf(const stored::Run& run) {
    using Mark = Run::Mark;
    return {.model = Within<ModelId>(run.model, models_),
            .phase = NameOf(run.phase),
            .process = ProcessId{run.process},
            .mark = OneOf(run.mark, std::array{Mark::kNone, Mark::kWarmup, Mark::kSetup}),
            .has_ended = run.whole || run.ended_with_gaps,
            .whole = run.whole,
            .parallel = run.parallel,
            .slowed = run.slowed,
            .is_of_no_thread = run.is_of_no_thread,
            .is_nested = run.is_nested,
            .is_for_samples = run.is_for_samples,
            .scope = Within<ScopeId>(run.scope, profile_.scopes.size()),
            .inputs = Within<InputsId>(run.inputs, profile_.inputs.size()),
            .input_sizes = Within<SizesId>(run.input_sizes, profile_.sizes.size()),
            .shapes = Within<ShapesId>(run.shapes, profile_.shapes.size()),
            .shape_sizes = Within<SizesId>(run.shape_sizes, profile_.sizes.size()),
            .items = run.items,
            .context = run.context,
            .begin = TimeOf(run.begin),
            .duration = TimeOf(run.duration),
            .scheduling = SchedulingOf(run.scheduling),
            .device = run.device_end ? std::optional(Run::OnDevice{TimeOf(run.device_begin),
                                                                   TimeOf(*run.device_end),
                                                                   TimeOf(run.backlog)})
                                     : std::nullopt};
  }

  void ReadEvents(const stored::Window& from, Window& window) {
    ReadExecutions(from.executions, window.executions);
    for (const stored::Kernel& one : from.kernels.items) {
      window.kernels.push_back({NameOf(one.name), NameOf(one.device), NameOf(one.queue),
                                PlaceOf(one.place), TimeOf(one.begin), TimeOf(one.duration),
                                TimeOf(one.since_queued), TimeOf(one.since_submitted),
                                WorkSize{one.size.global, one.size.local}, one.bytes,
                                one.counts_as_call});
    }
    for (const stored::Job& job : from.jobs.items) window.jobs.push_back(JobOf(job));
    for (const stored::ScopeSpan& one : from.scope_spans.items) {
      window.scope_spans.push_back({Within<ScopeId>(one.scope, profile_.scopes.size()),
                                    RunIdOf(one.run), TimeOf(one.duration), TimeOf(one.self_time),
                                    TimeOf(one.begin), one.thread});
    }
    for (const stored::CounterValue& one : from.counter_values.items) {
      window.counter_values.push_back({Within<CounterId>(one.counter, profile_.counters.size()),
                                       PlaceOf(one.place), LevelOf(one.around),
                                       std::bit_cast<double>(one.value), TimeOf(one.time)});
    }
    for (const stored::MemoryEvent& one : from.memory.items) {
      using Kind = MemoryEvent::Kind;
      window.memory.push_back(
          {OneOf(one.kind, std::array{Kind::kAllocation, Kind::kRelease, Kind::kAnnotation}),
           one.process, TimeOf(one.time), one.address, one.bytes, NameOf(one.name),
           PlaceOf(one.place)});
    }
    for (const auto& [step, run, site] : from.samples.items)
      window.samples.push_back({Within<StepId>(step, steps_), PlaceOf({.run = run}).run,
                                Within<SiteId>(site, profile_.sites.size())});
    window.follows_time = from.follows_time;
    window.finished_runs = Within<RunId>(from.finished_runs, profile_.runs.size());
    window.reached = TimeOf(from.reached);
    window.open_since = Times(from.open_since);
  }

 private:
  void Require(bool condition) { is_sound_ = is_sound_ && condition; }

  template <typename Id>
  Id Within(stored::Id id, std::size_t count) {
    Require(id < count);
    return Id{id};
  }
  template <typename Id>
  std::optional<Id> Within(std::optional<stored::Id> id, std::size_t count) {
    return id ? std::optional(Within<Id>(*id, count)) : std::nullopt;
  }
  template <typename Id>
  std::vector<Id> Within(const stored::Ids& ids, std::size_t count) {
    std::vector<Id> checked;
    checked.reserve(ids.size());
    for (const stored::Id id : ids) checked.push_back(Within<Id>(id, count));
    return checked;
  }
  // `choices` are in the order of the stored numbers.
  template <typename T, std::size_t kCount>
  T OneOf(auto number, const std::array<T, kCount>& choices) {
    const auto position = static_cast<std::size_t>(number);
    Require(position < kCount);
    return choices[position % kCount];
  }

  Nanos TimeOf(stored::Time time) {
    const bool is_possible = time > -kMaxTimeNs && time < kMaxTimeNs;
    Require(is_possible);
    return Nanos(is_possible ? time : 0);
  }
  std::optional<Nanos> TimeOf(std::optional<stored::Time> time) {
    return time ? std::optional(TimeOf(*time)) : std::nullopt;
  }
  std::vector<Nanos> Times(const std::vector<stored::Time>& times) {
    std::vector<Nanos> checked;
    checked.reserve(times.size());
    for (const stored::Time time : times) checked.push_back(TimeOf(time));
    return checked;
  }
  NameId NameOf(stored::Id id) { return Within<NameId>(id, names_); }
  RunId RunIdOf(stored::Id id) {
    return id == stored::kNoRun ? kNoRun : Within<RunId>(id, profile_.runs.size());
  }
  Place PlaceOf(const stored::Place& place) {
    return {Within<StepId>(place.step, steps_), RunIdOf(place.run)};
  }
  std::optional<Counter::Level> LevelOf(std::optional<stored::Level> level) {
    using Level = Counter::Level;
    if (!level) return std::nullopt;
    return OneOf(*level, std::array{Level::kRecording, Level::kRun, Level::kStep});
  }

  Scheduling SchedulingOf(const stored::Scheduling& from) {
    Scheduling scheduling{.is_known = from.is_known};
    scheduling.Add({Nanos(from.metered), Nanos(from.asleep), from.stalls, from.page_faults});
    Scheduling::AddTime(scheduling.placed, Nanos(from.placed));
    const auto processors = [&](std::size_t i) {
      const auto value = std::bit_cast<double>(from.load[i]);
      Require(value >= 0 && value <= 1e6);
      return is_sound_ ? static_cast<float>(value) : 0;
    };
    if (from.load.size() == 3) scheduling.load = {processors(0), processors(1), processors(2)};
    return scheduling;
  }

  static Properties PropertiesOf(const stored::List<stored::Property>& list) {
    Properties properties;
    for (const auto& [key, value] : list.items) properties.emplace(key, value);
    return properties;
  }
  // Whoever uses a tensor's id checks it against the graph of the run's model.
  RunShapes ShapesOf(stored::RunShapes& from) {
    RunShapes shapes;
    for (auto& [step, calls, inputs, outputs] : from.steps.items)
      shapes.steps.push_back(
          {Within<StepId>(step, steps_), calls, std::move(inputs.items), std::move(outputs.items)});
    for (auto& [tensor, type, depends_on_values] : from.tensors.items)
      shapes.tensors.push_back({TensorId{tensor}, std::move(type), depends_on_values});
    return shapes;
  }

  static std::vector<Input> InputsOf(const stored::List<stored::Input>& list) {
    std::vector<Input> inputs;
    inputs.reserve(list.items.size());
    for (const auto& [name, type] : list.items) inputs.push_back({name, type});
    return inputs;
  }

  AttributeValue ValueOf(const stored::AttributeValue& value, std::size_t tensors) {
    if (value.integer) return *value.integer;
    if (value.real) return std::bit_cast<double>(*value.real);
    if (value.text) return *value.text;
    if (value.integers) return *value.integers;
    if (value.texts) return value.texts->items;
    if (value.tensor) return Within<TensorId>(*value.tensor, tensors);
    if (!value.reals) return {};
    std::vector<double> reals;
    for (const stored::Real bits : *value.reals) reals.push_back(std::bit_cast<double>(bits));
    return reals;
  }

  Graph GraphOf(stored::Graph& from) {
    const std::size_t nodes = from.nodes.items.size(), tensors = from.tensors.items.size(),
                      subgraphs = from.subgraphs.items.size();
    Graph graph{.tensors = {},
                .subgraphs = {},
                .inputs_override_initializers = from.inputs_override_initializers,
                .format = from.format};
    for (stored::Node& one : from.nodes.items) {
      Node node{
          .name = std::move(one.name),
          .type = one.type,
          .domain = one.domain,
          .subgraph = Within<SubgraphId>(one.subgraph, subgraphs),
          .index = one.index,
          .inputs = Within<TensorId>(one.inputs, tensors),
          .outputs = Within<TensorId>(one.outputs, tensors),
          .bodies = Within<SubgraphId>(one.bodies, subgraphs),
          .facts = {OperatorKindNumbered(one.kind), one.module, one.module_class, one.source}};
      for (const auto& [name, value] : one.attributes.items)
        node.attributes.push_back({name, ValueOf(value, tensors)});
      graph.nodes.Add(std::move(node));
    }
    for (stored::Tensor& one : from.tensors.items) {
      graph.tensors.Add({std::move(one.name), std::move(one.type), one.extent_names.items,
                         Within<SubgraphId>(one.subgraph, subgraphs),
                         Within<NodeId>(one.producer, nodes), one.is_initializer});
    }
    for (const stored::Subgraph& one : from.subgraphs.items) {
      // A body comes after the subgraph that its parent is in, so they form no cycle.
      Require(!one.parent || (*one.parent < nodes &&
                              from.nodes.items[*one.parent].subgraph < graph.subgraphs.size()));
      graph.subgraphs.Add({Within<NodeId>(one.parent, nodes), one.role, one.is_call,
                           Within<NodeId>(one.nodes, nodes), Within<TensorId>(one.inputs, tensors),
                           Within<TensorId>(one.outputs, tensors), one.name});
    }
    Require(tensors > 0 && subgraphs > 0);
    return graph;
  }

  Model ModelOf(stored::Model& from) {
    Model model{.name = from.name,
                .runtime = from.runtime,
                .runtime_version = from.runtime_version,
                .properties = PropertiesOf(from.properties),
                .graph = GraphOf(from.graph),
                .warnings = from.warnings.items};
    for (const auto& [layer, reason] : from.removed.items)
      model.removed.push_back({Within<NodeId>(layer, model.graph.nodes.size()), reason});
    if (const auto& averages = from.averages) {
      Require(averages->runs != 0U);
      model.averages = {averages->runs,         TimeOf(averages->mean),   TimeOf(averages->min),
                        TimeOf(averages->max),  TimeOf(averages->stddev), averages->has_latency,
                        NameOf(averages->phase)};
    }
    if (const auto& stored = from.loading) {
      Loading& loading = model.loading.emplace(Loading{.page_faults = stored->page_faults});
      for (const auto& [kind, name, time] : stored->phases.items)
        loading.Add(Loading::KindNumbered(kind), name, TimeOf(time));
    }
    for (const stored::Footprint& one : from.footprints.items) {
      Footprint& footprint = model.footprints.emplace_back(
          Footprint{TimeOf(one.time), one.is_planned, Within<StepId>(one.steps, steps_)});
      for (const auto& [bytes, first, last, is_scratch] : one.blocks.items)
        footprint.blocks.push_back({bytes, first, last, is_scratch});
      Require(footprint.IsSound());
    }
    for (const stored::Backend& one : from.backends.items)
      model.backends[one.name] = {BackendClassNumbered(one.kind), TimeOf(one.timer_resolution),
                                  one.dequantizes_weights};
    if (from.shapes_for) model.shapes_for = InputsOf(*from.shapes_for);
    return model;
  }

  Work WorkOf(const stored::Work& from) {
    const auto amount = [&](stored::Real bits) {
      const auto value = std::bit_cast<double>(bits);
      Require(value >= 0 && std::isfinite(value));
      return value;
    };
    Work work;
    if (const auto& counts = from.arithmetic; counts.size() == 3)
      work.arithmetic = {amount(counts[0]), amount(counts[1]), amount(counts[2])};
    if (from.traffic.size() == 1) work.traffic = {0, amount(from.traffic[0]), false};
    if (from.traffic.size() == 2) work.traffic = {amount(from.traffic[0]), amount(from.traffic[1])};
    return work;
  }

  Step StepOf(stored::Step& from) {
    Require(from.kind != stored::StepKind::kLayer || !from.layers.empty());
    const auto model = Within<ModelId>(from.model, models_);
    const std::size_t layers = is_sound_ ? profile_.models[model].graph.nodes.size() : 0;
    return {.model = model,
            .name = std::move(from.name),
            .type = from.type,
            .backend = from.backend,
            .launch_only = from.launch_only,
            .waits = from.waits,
            .stand_in = from.stand_in,
            .parent = Within<StepId>(from.parent, steps_),
            .order = from.order,
            .inputs = std::move(from.inputs.items),
            .outputs = std::move(from.outputs.items),
            .kind = OneOf(from.kind,
                          std::array{StepKind::kLayer, StepKind::kInserted, StepKind::kUnmapped}),
            .link = from.is_inferred ? Link::kInferred : Link::kExact,
            .layers = Within<NodeId>(from.layers, layers),
            .work = from.work ? std::optional(WorkOf(*from.work)) : std::nullopt,
            .kernel = from.kernel,
            .precision = from.precision,
            .module = from.module,
            .names_its_row = from.names_its_row,
            .calls = from.calls,
            .median = TimeOf(from.median)};
  }

  static bool HasNoCycleOfStandIns(const Profile& profile) {
    constexpr int kDeepest = 4096;
    for (const Step& step : profile.steps) {
      const Step* outer = &step;
      for (int depth = 0; outer->stand_in && outer->parent;
           outer = &profile.steps[*outer->parent]) {
        if (++depth > kDeepest) return false;
      }
    }
    return true;
  }

  void ReadExecutions(const stored::Executions& from, std::vector<Execution>& executions) {
    const std::size_t count = from.step.size();
    const bool has_changes = from.begin.empty();
    const std::vector<stored::Time>& begins = has_changes ? from.begin_change : from.begin;
    for (const std::size_t size : {begins.size(), from.duration.size(), from.self_time.size(),
                                   from.run.size(), from.thread.size()})
      Require(size == count);
    stored::Time begin = 0;
    for (std::size_t i = 0; is_sound_ && i < count; ++i) {
      Require(!__builtin_add_overflow(has_changes ? begin : 0, begins[i], &begin));
      executions.push_back({TimeOf(begin), TimeOf(from.duration[i]), TimeOf(from.self_time[i]),
                            Within<StepId>(from.step[i], steps_), RunIdOf(from.run[i]),
                            from.thread[i], i < from.preempted.size() ? from.preempted[i] : 0});
    }
  }

  Job JobOf(const stored::Job& from) {
    Job job{.name = NameOf(from.name),
            .pool = NameOf(from.pool),
            .place = PlaceOf(from.place),
            .threads = from.threads,
            .caller = from.caller,
            .begin = TimeOf(from.begin),
            .duration = TimeOf(from.duration),
            .caller_in_steps = TimeOf(from.caller_in_steps)};
    for (const stored::Worker& one : from.workers.items)
      job.workers.push_back({one.thread, TimeOf(one.begin), TimeOf(one.duration), TimeOf(one.busy),
                             TimeOf(one.in_steps)});
    return job;
  }

  const Profile& profile_;
  std::size_t models_;
  std::size_t steps_;
  std::size_t names_;
  bool is_sound_ = true;
};

}  // namespace

std::optional<Profile> DecodeCatalog(std::string_view bytes) {
  std::optional<stored::Catalog> catalog = proto::Decode<stored::Catalog>(bytes);
  if (!catalog) return std::nullopt;
  Profile profile;
  Restoring restoring(profile);
  restoring.ReadCatalog(*catalog, profile);
  return restoring.is_sound() ? std::optional(std::move(profile)) : std::nullopt;
}

bool DecodeWindow(std::string_view bytes, const Profile& profile, Profile* growing,
                  Window& window) {
  const std::optional<stored::Window> message = proto::Decode<stored::Window>(bytes);
  if (!message) return false;
  Restoring restoring(profile);
  for (std::size_t i = 0; growing != nullptr && i < message->runs.items.size(); ++i)
    growing->runs.Add(restoring.RunOf(message->runs.items[i]));
  window.Clear();
  restoring.ReadEvents(*message, window);
  return restoring.is_sound();
}

std::optional<Graph> DecodeGraph(std::string_view bytes) {
  std::optional<Profile> holder = DecodeCatalog(bytes);
  if (!holder || holder->models.size() != 1) return std::nullopt;
  return std::move(holder->models[ModelId{0}].graph);
}

}  // namespace opline
