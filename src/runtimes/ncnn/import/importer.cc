#include "runtimes/ncnn/import/importer.h"

#include <re2/re2.h>

#include <algorithm>
#include <span>

#include "base/strings.h"
#include "kit/import/stated_total.h"
#include "profile/timeline_builder.h"
#include "runtimes/ncnn/import/log.h"

namespace opline::ncnn {
namespace {

using Pass = std::span<const LoggedCall>;

// Nothing marks a pass, but a layer runs once in each. A log may begin or end within one, so this
// starts from the end where that is known to be the end of a pass.
std::vector<Pass> SplitIntoPasses(const LoggedModel& model) {
  const bool backwards = model.mean.has_value();
  const Pass all = model.calls;
  std::vector<Pass> passes;
  std::vector<std::size_t> last_pass(model.layers.size(), SIZE_MAX);
  std::size_t begin = 0;
  const auto end_pass = [&](std::size_t end) {
    passes.push_back(all.subspan(backwards ? all.size() - end : begin, end - begin));
    begin = end;
  };
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::size_t& seen_in = last_pass[all[backwards ? all.size() - 1 - i : i].layer];
    if (seen_in == passes.size()) end_pass(i);
    seen_in = passes.size();
  }
  end_pass(all.size());
  if (backwards) std::ranges::reverse(passes);
  return passes;
}

// In a benchmark every pass has every layer. Another program may ask for other outputs each time.
void DropPartialPasses(const LoggedModel& model, std::vector<Pass>& passes, Profile& profile) {
  const bool is_benchmark = model.timed_passes || model.mean;
  std::size_t longest = 0;
  for (const Pass pass : passes) longest = std::max(longest, pass.size());
  const LoggedCall* last = passes.back().data();
  const std::size_t dropped = std::erase_if(passes, [&](Pass pass) {
    return pass.size() < longest && (is_benchmark || pass.data() == last);
  });
  if (dropped > 0) profile.NoteLoss(Count(dropped, "run") + " left out, for lacking some layers");
  if (model.timed_passes && !model.mean)
    profile.NoteLoss("the log ends before the benchmark's result, so layers may be missing");
}

Status CheckMean(const LoggedModel& model, std::span<const Pass> timed,
                 std::vector<std::string>& warnings) {
  if (!model.mean || timed.empty() || timed.size() != model.timed_passes) return {};
  StatedTotal total{
      {},
      *model.mean,
      std::ssize(model.layers) * std::chrono::microseconds(5) + std::chrono::microseconds(5)};
  for (const Pass pass : timed) {
    for (const LoggedCall& call : pass) total.rows = AddTimes(total.rows, call.time);
  }
  total.rows /= std::ssize(timed);
  // They fall a little short, since printing them takes time.
  if (total.rows + total.rounding < total.stated * 0.8)
    warnings.push_back("the latency lacks transfers and printing: " + total.Text());
  // A GPU's layers may overlap.
  if (!total.RowsExceed() || std::ranges::any_of(model.layers, &LoggedLayer::is_on_gpu)) return {};
  return Error{"for '" + model.name + "' " + total.Text(),
               "give the output of one program, as it was printed"};
}

std::vector<StepId> AddLayers(const LoggedModel& logged, ModelId model, Profile& profile) {
  Graph& graph = profile.models[model].graph;
  const auto tensors = [&](const std::optional<Shape>& shape) {
    return shape ? std::vector{graph.tensors.Add({.type = {"", shape}})} : std::vector<TensorId>();
  };
  std::vector<StepId> steps;
  for (const LoggedLayer& layer : logged.layers) {
    const NodeId node = graph.nodes.Add({.name = layer.name,
                                         .type = layer.type,
                                         .index = static_cast<std::uint32_t>(steps.size()),
                                         .inputs = tensors(layer.input),
                                         .outputs = tensors(layer.output)});
    graph.subgraphs[kMainGraph].nodes.push_back(node);
    steps.push_back(profile.steps.Add({.model = model,
                                       .name = layer.name,
                                       .type = layer.type,
                                       .backend = layer.is_on_gpu ? "Vulkan" : "CPU",
                                       .kind = StepKind::kLayer,
                                       .layers = {node}}));
  }
  return steps;
}

}  // namespace

bool IsLayerLog(std::string_view first_bytes) {
  // The gaps tell it from a table in Markdown.
  static const RE2 call(R"([A-Z]\w* +\S+ +\d+(\.\d\d[mu]s|l?us)(    \|| \| \[| \|\r?\n))",
                        RE2::Latin1);
  return RE2::PartialMatch(first_bytes, call);
}

std::string_view AdviseOnOtherOutput(std::string_view first_bytes) {
  if (Contains(first_bytes, "loop_count = ") && Contains(first_bytes, " avg = "))
    return "it is a log of benchncnn without the layers' times: build ncnn with "
           "-DNCNN_BENCHMARK=ON";
  return first_bytes.starts_with("7767517")
             ? "it is a model of ncnn: run it in a build with -DNCNN_BENCHMARK=ON, and give what "
               "that prints"
             : "";
}

Result<Profile> ImportLayerLog(ByteStream& input) {
  OPLINE_LET(log, ReadLayerLog(input));
  if (log.models.empty())
    return Error{"it has no layer's time", "build ncnn with -DNCNN_BENCHMARK=ON"};
  Profile profile{.is_laid_out = true};
  TimelineBuilder timeline(profile);
  TimelineBuilder::Lane& lane = timeline.AddLane(0);
  Nanos now{};
  for (const LoggedModel& logged : log.models) {
    std::vector<Pass> passes = SplitIntoPasses(logged);
    const std::size_t timed = logged.mean ? logged.timed_passes.value_or(0) : 0;
    const LoggedCall* first_timed =
        timed > 0 ? passes[passes.size() - std::min(timed, passes.size())].data() : nullptr;
    DropPartialPasses(logged, passes, profile);
    const auto warmup = std::ranges::count_if(
        passes, [&](Pass pass) { return first_timed != nullptr && pass.data() < first_timed; });
    profile.marks_warmup = profile.marks_warmup || timed > 0;
    const ModelId model = profile.models.Add(
        {.name = logged.name, .runtime = "ncnn", .properties = {{"timer", "built-in profiler"}}});
    OPLINE_TRY(
        CheckMean(logged, std::span(passes).subspan(warmup), profile.models[model].warnings));
    const std::vector<StepId> steps = AddLayers(logged, model, profile);
    for (std::ptrdiff_t i = 0; i < std::ssize(passes); ++i) {
      lane.BeginRun(now, model, kNoName, i < warmup ? Run::Mark::kWarmup : Run::Mark::kNone);
      for (const LoggedCall& call : passes[i]) {
        lane.BeginStep(now, steps[call.layer]);
        lane.EndStep(now = AddTimes(now, call.time), steps[call.layer]);
      }
      lane.EndRun(now, model);
    }
  }
  timeline.Finish();
  if (log.unread_lines > 0)
    profile.NoteLoss(Count(log.unread_lines, "line") + " could not be read");
  return profile;
}

}  // namespace opline::ncnn
