// Runs a model on the user's LiteRT, and records what its profiler says.
#include <opline/opline.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "kit/layers/model_layers.h"
#include "kit/runner/serve.h"
#include "runtimes/litert/abi/properties.h"
#include "runtimes/litert/runner/compiled_model.h"

namespace opline::litert {
namespace {

namespace fs = std::filesystem;
using runner::Reply;

// The library does not know it, but its wheel does.
std::string VersionOf(const fs::path& library) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(library.parent_path().parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    std::string_view version = name;
    if (RemovePrefix(version, "ai_edge_litert-") && RemoveSuffix(version, ".dist-info"))
      return std::string(version);
  }
  return "";
}

// Turns the profiler's events into steps.
class Steps {
 public:
  explicit Steps(opline_id model) : model_(model) {}

  // A delegate reports its operations afterwards, with only their lengths. They are laid end to end
  // from where their subgraph had got to.
  const std::vector<opline_timed_step>& Of(std::span<const Event> events, Nanos begin, Nanos end) {
    timed_.clear();
    for (const Event& event : events) {
      const auto start = std::clamp<std::int64_t>(static_cast<std::int64_t>(event.start_us) * 1000,
                                                  begin.count(), end.count());
      const auto length = static_cast<std::int64_t>(event.elapsed_us) * 1000;
      if (event.type == Event::kPlain && std::string_view(event.tag) == "Invoke")
        subgraphs_[event.subgraph] = {start, 0};
      if (event.type != Event::kOperator && event.type != Event::kDelegatesOperator) continue;
      auto& [reached, operations] = subgraphs_[event.subgraph];
      const bool is_delegated = event.type == Event::kDelegatesOperator;
      const std::int64_t from = is_delegated ? reached : std::max(start, reached);
      reached = std::min(from + length, end.count());
      timed_.push_back({Find(event, is_delegated ? operations++ : event.index), from, reached});
    }
    return timed_;
  }

 private:
  opline_id Find(const Event& event, std::uint64_t number) {
    opline_id& id = ids_[{event.type, event.subgraph, number}];
    if (id != 0) return id;
    const std::string tag = event.tag;
    const std::string name = tag + ":" +
                             (event.subgraph == 0 ? "" : std::to_string(event.subgraph) + ":") +
                             std::to_string(number);
    opline_step_info step{
        .size = sizeof(step), .name = name.c_str(), .type = event.tag, .backend = "CPU"};
    if (event.type == Event::kOperator) {
      const opline_layer_info info{.size = sizeof(info),
                                   .type = event.tag,
                                   .index = static_cast<std::uint32_t>(event.index),
                                   .subgraph = static_cast<std::uint32_t>(event.subgraph)};
      const opline_id layer = opline_add_layer(model_, &info);
      step.layers = &layer;
      step.layer_count = 1;
      return id = opline_add_step(model_, &step);
    }
    // As benchmark_model names them.
    const std::string delegated = "Delegate/" + name;
    step.name = delegated.c_str();
    step.backend = "XNNPACK";
    return id = opline_add_step(model_, &step);
  }

  struct Progress {
    std::int64_t reached_ns = 0;
    std::uint64_t operations = 0;
  };

  opline_id model_;
  std::map<std::uint64_t, Progress> subgraphs_;
  std::map<std::tuple<int, std::uint64_t, std::uint64_t>, opline_id> ids_;
  std::vector<opline_timed_step> timed_;
};

class Runner : public runner::Runtime {
 public:
  Result<Reply> Open(const std::string& library) override {
    OPLINE_LET(api, Api::Load(library));
    api_ = api;
    version_ = VersionOf(library);
    return Reply{.runtime_version = version_, .backends = {"XNNPACK", "CPU"}};
  }

  Result<Reply> Load(const runner::LoadRequest& request) override {
    request_ = request;
    OPLINE_LET(model, CompiledModel::Create(api_, request, true));
    model_ = std::move(model);
    OPLINE_LET(events, CheckedEvents());
    const int threads = std::max(request.threads, 1);
    id_ = opline_add_model(fs::path(request.model_path).filename().c_str(), "LiteRT",
                           version_.c_str());
    steps_ = std::make_unique<Steps>(id_);
    OPLINE_LET(file, MapFile(request.model_path));
    hook::ModelLayers::AsRun(file.bytes(), WhatRan(events)).AttachTo(id_);
    opline_set_property(id_, "inputs", runner::InputsText(request.inputs).c_str());
    opline_set_property(id_, "backend", request.backend.c_str());
    opline_set_property(id_, "threads", std::to_string(threads).c_str());
    opline_set_property(id_, "timer", "built-in profiler");
    if (request.subgraph != 0)
      opline_set_property(id_, kSubgraphProperty, std::to_string(request.subgraph).c_str());
    return Reply{.profiled_run_limit = INT32_MAX, .threads = threads};
  }

  Result<Nanos> Run(runner::RunMode mode) override {
    const bool profiles = mode != runner::RunMode::kUnprofiled;
    if (profiles) model_->StartProfiler();
    const Nanos begin = MonotonicNow();
    OPLINE_TRY(model_->Run());
    const Nanos end = MonotonicNow();
    if (!profiles) return end - begin;
    const std::vector<opline_timed_step>& steps = steps_->Of(model_->TakeEvents(), begin, end);
    opline_report_run(id_, 0, mode == runner::RunMode::kWarmup ? OPLINE_RUN_WARMUP : 0,
                      begin.count(), end.count(), steps.data(), steps.size());
    return end - begin;
  }

  Result<std::vector<runner::Input>> Outputs() override {
    OPLINE_TRY(model_->Run());
    return model_->ReadOutputs();
  }

  // XNNPACK goes on timing itself while the profiler is stopped, so a baseline needs a new model.
  Status Finish() override {
    model_.reset();
    OPLINE_LET(model, CompiledModel::Create(api_, request_, false));
    model_ = std::move(model);
    return {};
  }

 private:
  hook::SeenRun WhatRan(std::span<const Event> events) const {
    hook::SeenRun seen{request_.subgraph};
    for (const LiveTensor& tensor : model_->tensors()) seen.shapes.push_back(tensor.shape());
    for (const Event& event : events) {
      if (event.type == Event::kOperator && event.subgraph == seen.subgraph)
        seen.ran_alone.insert(static_cast<std::uint32_t>(event.index));
    }
    return seen;
  }

  // Of one more run. Nothing promises their layout, or that our options were understood.
  Result<std::span<const Event>> CheckedEvents() {
    model_->StartProfiler();
    const auto begin_us = static_cast<std::uint64_t>(MonotonicNow().count() / 1000);
    OPLINE_TRY(model_->Run());
    const auto end_us = static_cast<std::uint64_t>(MonotonicNow().count() / 1000);
    const std::span<const Event> events = model_->TakeEvents();
    const auto is_sound = [&](const Event& event) {
      if (event.type == Event::kDelegatesOperator) return request_.backend != "CPU";
      const bool is_within =
          event.start_us >= begin_us && event.start_us + event.elapsed_us <= end_us;
      return event.type > 0 && (event.type & (event.type - 1)) == 0 &&
             (event.type > Event::kOperator || is_within);
    };
    if (!events.empty() && std::all_of(events.begin(), events.end(), is_sound)) return events;
    return Error{"the profiler of this LiteRT does not work as opline expects",
                 "pip install 'ai-edge-litert==2.4.*'", Fault::kRuntime};
  }

  Api api_{};
  std::string version_;
  runner::LoadRequest request_;
  std::unique_ptr<CompiledModel> model_;
  opline_id id_ = 0;
  std::unique_ptr<Steps> steps_;
};

}  // namespace
}  // namespace opline::litert

int main() {
  opline::litert::Runner runtime;
  opline::runner::Serve(runtime);
}
