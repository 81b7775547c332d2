#include "runtimes/nvtx/hook/engines.h"

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kit/hook/lock.h"

namespace opline::nvtx {

struct Engine {
  opline_id model = 0;
  std::map<std::string, opline_id, std::less<>> steps{};
  bool has_all_steps = false;
  bool has_warned = false;
  // By their first step: the engines that last ran after this one.
  std::map<const Sequence*, Engine*> followers{};
};

// The steps that some inference began with.
struct Sequence {
  const Sequence* shorter = nullptr;
  std::string last_step{};
  std::map<std::string_view, Sequence*> longer{};
  Engine* engine = nullptr;       // That has just these.
  Engine* last_to_run = nullptr;  // Only for one step: of the engines that begin with it.
};

namespace {

constinit thread_local Engine* g_previous = nullptr;

opline_id StepOf(Engine& engine, std::string_view name) {
  if (const auto found = engine.steps.find(name); found != engine.steps.end()) return found->second;
  if (engine.has_all_steps) return 0;
  const std::string own(name);
  const opline_step_info step{.size = sizeof(step),
                              .name = own.c_str(),
                              .backend = "TensorRT",
                              .flags = OPLINE_STEP_LAUNCH_ONLY};
  return engine.steps[own] = opline_add_step(engine.model, &step);
}

class Engines {
 public:
  // Null if it is new and there is no room. A first step always has room, so that a run begins.
  Sequence* After(Sequence* sequence, std::string_view step) {
    constexpr std::size_t kMostSequences = 1 << 18;
    if (sequence == nullptr) return nullptr;
    if (const auto found = sequence->longer.find(step); found != sequence->longer.end())
      return found->second;
    if (sequence != &empty_ && sequences_.size() >= kMostSequences) return nullptr;
    Sequence& added = sequences_.emplace_back(Sequence{sequence, std::string(step)});
    return sequence->longer[added.last_step] = &added;
  }
  Sequence* First(std::string_view step) { return After(&empty_, step); }

  Engine& Likeliest(Sequence& first) {
    if (g_previous != nullptr && g_previous->followers.contains(&first))
      return *g_previous->followers[&first];
    if (first.last_to_run == nullptr) first.last_to_run = &Add();
    return *first.last_to_run;
  }

  Engine& Of(Sequence& sequence, Engine& guess) {
    if (sequence.engine != nullptr) return *sequence.engine;
    Engine& engine = guess.has_all_steps ? Add() : guess;
    std::vector<std::string_view> names;
    for (const Sequence* part = &sequence; part != &empty_; part = part->shorter)
      names.push_back(part->last_step);
    for (; !names.empty(); names.pop_back()) StepOf(engine, names.back());
    engine.has_all_steps = true;
    return *(sequence.engine = &engine);
  }

 private:
  Engine& Add() {
    const opline_id model = opline_add_model("engine", "TensorRT", "");
    opline_set_property(model, "timer", "NVTX ranges");
    return engines_.emplace_back(Engine{model});
  }

  Sequence empty_;
  std::deque<Sequence> sequences_;
  std::deque<Engine> engines_;
};

}  // namespace

opline_id Inference::BeginStep(std::string_view name) {
  const bool is_first = engine_ == nullptr;
  opline_id step = 0;
  {
    const hook::Shared<Engines> engines;
    so_far_ = is_first ? first_ = engines->First(name) : engines->After(so_far_, name);
    if (is_first) engine_ = &engines->Likeliest(*first_);
    step = StepOf(*engine_, name);
  }
  if (is_first) opline_run_begin(engine_->model, 0, 0);
  if (step != 0) opline_step_begin(step);
  return step;
}

void Inference::End() {
  if (engine_ == nullptr) return;
  Engine* actual = nullptr;
  bool warns = false;
  {
    const hook::Shared<Engines> engines;
    if (so_far_ != nullptr) {
      actual = first_->last_to_run = &engines->Of(*so_far_, *engine_);
      if (g_previous != nullptr) g_previous->followers[first_] = actual;
      g_previous = actual;
    }
    warns = actual != engine_ && actual != nullptr && !std::exchange(actual->has_warned, true);
  }
  (actual == engine_ ? opline_run_end : opline_run_discard)(engine_->model);
  if (warns) {
    opline_warn(actual->model,
                "some runs are left out: another engine begins with the same step, and they were "
                "taken for that one's");
  }
}

}  // namespace opline::nvtx
