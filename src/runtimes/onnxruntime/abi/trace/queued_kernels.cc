#include "runtimes/onnxruntime/abi/trace/queued_kernels.h"

#include <algorithm>
#include <map>
#include <set>

#include "runtimes/onnxruntime/abi/trace/step_names.h"

namespace opline::onnxruntime {
namespace {

// "node&type": what a kernel says of its step.
std::string_view KeyOf(const QueuedKernel& kernel) {
  return std::string_view(kernel.name).substr(0, kernel.name.rfind('&'));
}

std::string_view ProgramOf(const QueuedKernel& kernel) {
  return std::string_view(kernel.name).substr(kernel.name.rfind('&') + 1);
}

class KernelPlacer {
 public:
  KernelPlacer(std::span<const QueuedKernel> queued, Trace& trace)
      : queued_(queued), trace_(trace), launcher_of_(queued.size()) {
    for (const QueuedKernel& kernel : queued) positions_.try_emplace(KeyOf(kernel));
    FindLaunchers();
  }

  void Place() {
    MatchByOrder();
    DoubtNameless();
    SetClock();
    for (std::size_t i = 0; i < queued_.size(); ++i) {
      if (const std::optional<Times>& times = queued_[i].times) Place(i, *times);
    }
    std::stable_sort(trace_.kernels.begin(), trace_.kernels.end(),
                     [](const auto& a, const auto& b) { return a.run < b.run; });
  }

 private:
  // An execution of a node that some kernel names. `step` and `run` are positions of spans.
  struct Launcher {
    std::string_view key;
    std::size_t step;
    std::size_t run;
    bool has_kernels = false;
  };
  // Of what must be added to the device's clock.
  struct Bounds {
    std::int64_t least = INT64_MIN;
    std::int64_t most = INT64_MAX;

    std::int64_t Nearest(std::int64_t offset) const {
      return std::max(least, std::min(most, offset));
    }
  };

  // Empty if no kernel names it.
  std::string_view KeyOfNode(const TraceNode& node) const {
    if (node.backend != "WebGpu") return {};
    auto found = positions_.find(node.name + "&" + node.type);
    if (found == positions_.end() && node.name == NameByIndex(node.type, node.index))
      found = positions_.find("&" + node.type);
    return found == positions_.end() ? std::string_view() : found->first;
  }

  void FindLaunchers() {
    std::vector<std::string_view> keys(trace_.nodes.size());
    std::transform(trace_.nodes.begin(), trace_.nodes.end(), keys.begin(),
                   [&](const TraceNode& node) { return KeyOfNode(node); });
    const std::vector<TraceSpan>& spans = trace_.spans;
    std::optional<std::size_t> run;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      if (spans[i].depth == 0) run.reset();
      if (spans[i].node == TraceSpan::kRun) {
        run = runs_.emplace_back(i);
      } else if (run && !keys[spans[i].node].empty()) {
        launchers_.push_back({keys[spans[i].node], i, *run});
      }
    }
    const auto begin_of = [&](std::size_t span) { return spans[span].begin_ns; };
    std::ranges::stable_sort(runs_, {}, begin_of);
    std::ranges::stable_sort(launchers_, {}, [&](const auto& one) { return begin_of(one.step); });
    for (std::size_t i = 0; i < launchers_.size(); ++i) positions_[launchers_[i].key].push_back(i);
  }

  // Those of a key's launchers that are at `from` or later.
  std::span<const std::size_t> From(std::string_view key, std::size_t from) const {
    const std::vector<std::size_t>& all = positions_.at(key);
    return {std::lower_bound(all.begin(), all.end(), from), all.end()};
  }

  // A step launches any number of kernels. So a stretch of kernels with one key belongs to all that
  // key's launchers before the first one of the next stretch.
  void MatchByOrder() {
    std::size_t cursor = 0;
    for (std::size_t first = 0, end = 0; first < queued_.size(); first = end) {
      const std::string_view key = KeyOf(queued_[first]);
      while (end < queued_.size() && KeyOf(queued_[end]) == key) ++end;
      std::span<const std::size_t> launchers = From(key, cursor);
      if (launchers.empty()) continue;
      const auto next = end < queued_.size() ? From(KeyOf(queued_[end]), launchers.front())
                                             : std::span<const std::size_t>();
      if (!next.empty())
        launchers = {launchers.begin(), std::ranges::lower_bound(launchers, next.front())};
      cursor = launchers.back() + 1;
      ShareOut(first, end - first, launchers);
    }
  }

  // Among several, only if each can have launched the same programs.
  void ShareOut(std::size_t first, std::size_t count, std::span<const std::size_t> launchers) {
    const std::size_t each = count / launchers.size();
    const bool is_nameless = launchers_[launchers.front()].key.starts_with('&');
    if (count % launchers.size() != 0) return;
    for (std::size_t i = first + each; (each > 1 || !is_nameless) && i < first + count; ++i) {
      if (queued_[i].name != queued_[i - each].name) return;
    }
    for (std::size_t i = 0; i < count; ++i) {
      launcher_of_[first + i] = launchers[i / each];
      launchers_[launchers[i / each]].has_kernels = true;
    }
  }

  // Nodes without names share a key, so one that got no kernel may have lost it to another.
  void DoubtNameless() {
    std::set<std::pair<std::size_t, std::string_view>> doubted;
    for (const Launcher& launcher : launchers_) {
      if (!launcher.has_kernels) doubted.emplace(launcher.run, launcher.key);
    }
    for (std::optional<std::size_t>& launcher : launcher_of_) {
      if (launcher && doubted.contains({launchers_[*launcher].run, launchers_[*launcher].key}))
        launcher.reset();
    }
  }

  // A kernel begins after its step has, and a profiled run waits for its kernels.
  void SetClock() {
    Bounds all;
    for (std::size_t i = 0; i < queued_.size(); ++i) {
      const std::optional<Times>& times = queued_[i].times;
      const std::optional<std::size_t>& position = launcher_of_[i];
      if (!times || !position) continue;
      const Launcher& launcher = launchers_[*position];
      for (Bounds* bounds : {&all, &by_run_[launcher.run]}) {
        bounds->least =
            std::max(bounds->least, trace_.spans[launcher.step].begin_ns - times->begin_ns);
        bounds->most = std::min(bounds->most, trace_.spans[launcher.run].end_ns - times->end_ns);
      }
    }
    offset_ = all.Nearest(0);
    // With nothing else to go by, the last run ended with the last kernel.
    const std::optional<Times>& last = queued_.back().times;
    if (by_run_.empty() && last && !runs_.empty())
      offset_ = trace_.spans[runs_.back()].end_ns - last->end_ns;
  }

  std::optional<std::size_t> RunAround(std::int64_t time_ns) const {
    const auto after = std::ranges::upper_bound(
        runs_, time_ns, {}, [&](std::size_t run) { return trace_.spans[run].begin_ns; });
    if (after == runs_.begin() || time_ns > trace_.spans[*(after - 1)].end_ns) return std::nullopt;
    return *(after - 1);
  }

  std::optional<std::size_t> OnlyStepIn(std::size_t run, std::string_view key) const {
    const std::vector<std::size_t>& all = positions_.at(key);
    const auto first = std::ranges::lower_bound(all, trace_.spans[run].begin_ns, {}, [&](auto at) {
      return trace_.spans[launchers_[at].step].begin_ns;
    });
    const auto is_in_run = [&](auto at) { return at != all.end() && launchers_[*at].run == run; };
    return is_in_run(first) && !is_in_run(first + 1) ? std::optional(launchers_[*first].step)
                                                     : std::nullopt;
  }

  void Place(std::size_t kernel, Times times) {
    std::optional<std::size_t> run, step;
    if (const std::optional<std::size_t>& position = launcher_of_[kernel]) {
      run = launchers_[*position].run;
      step = launchers_[*position].step;
    } else {
      run = RunAround(times.begin_ns + (times.end_ns - times.begin_ns) / 2 + offset_);
      if (run) step = OnlyStepIn(*run, KeyOf(queued_[kernel]));
    }
    if (!run) {
      ++trace_.lost_kernels;
      return;
    }
    // The two clocks drift apart.
    const std::int64_t offset = by_run_[*run].Nearest(offset_);
    trace_.kernels.push_back({std::string(ProgramOf(queued_[kernel])), times.begin_ns + offset,
                              times.end_ns + offset, *run, step});
  }

  std::span<const QueuedKernel> queued_;
  Trace& trace_;
  std::vector<std::optional<std::size_t>> launcher_of_;  // By kernel.
  std::vector<Launcher> launchers_;                      // In order of time, as are the runs.
  std::vector<std::size_t> runs_;
  std::map<std::string_view, std::vector<std::size_t>> positions_;  // Of each key's launchers.
  std::map<std::size_t, Bounds> by_run_;
  std::int64_t offset_ = 0;
};

}  // namespace

void PlaceQueuedKernels(std::span<const QueuedKernel> queued, Trace& trace) {
  KernelPlacer(queued, trace).Place();
}

}  // namespace opline::onnxruntime
