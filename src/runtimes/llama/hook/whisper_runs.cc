// whisper.cpp encodes and decodes in functions that it does not export, so its runs are told by
// the graphs that it computes.
#include "runtimes/llama/hook/whisper_runs.h"

#include <algorithm>
#include <utility>

#include "kit/hook/stray_steps.h"
#include "runtimes/llama/abi/llama.h"
#include "runtimes/llama/hook/run.h"
#include "runtimes/llama/hook/whisper_contexts.h"
#include "runtimes/llama/hook/whisper_names.h"

namespace opline::llama {
namespace {

constexpr const char* kWhisper = "whisper.cpp";

// The encoder computes the first three in this order, on one thread, for each window of audio.
enum class Part : std::uint8_t { kConvolutions, kBlocks, kCross, kDecoder, kUnknown };

// The window that this thread is in the middle of.
struct Window {
  Part next = Part::kConvolutions;
  opline_id model = 0;  // Zero if it is not being recorded.
};
constinit thread_local Window g_window;

Part PartOf(const Api& api, Handle graph) {
  if (api.graph_get_tensor(graph, "position") != nullptr) return Part::kDecoder;
  if (api.graph_get_tensor(graph, "mel") != nullptr) return Part::kConvolutions;
  const std::span<const Tensor* const> nodes = api.Nodes(graph);
  const auto has = [&](std::string_view op) {
    return std::any_of(nodes.begin(), nodes.end(),
                       [&](const Tensor* node) { return api.op_desc(node) == op; });
  };
  if (has("NORM")) return Part::kBlocks;
  return has("MUL_MAT") && has("CPY") ? Part::kCross : Part::kUnknown;
}

// One for each token of the batch. Empty if they are not in the host's memory.
std::span<const std::int32_t> PositionsOf(const Api& api, Handle graph) {
  const Tensor& tensor = *api.graph_get_tensor(graph, "position");
  if (tensor.type != Tensor::kInt32 || tensor.strides[0] != sizeof(std::int32_t) ||
      tensor.data == nullptr || tensor.buffer == nullptr ||
      !api.backend_buffer_is_host(tensor.buffer))
    return {};
  return {static_cast<const std::int32_t*>(tensor.data),
          static_cast<std::size_t>(tensor.extents[0])};
}

int Unrecorded(const auto& compute) {
  const hook::KnownCall call;
  return compute();
}

int ComputeIn(Run& run, NameGraph* name_graph, const auto& compute) {
  run.name_graph = name_graph;
  const int status = compute();
  run.failed = run.failed || status != 0;
  return status;
}

int Decode(const void* key, std::span<const std::int32_t> positions, const auto& compute) {
  static const opline_id kPrefillPhase = opline_name(kPrefill), kDecodePhase = opline_name(kDecode);
  if (!Run::ShouldRecord()) return Unrecorded(compute);
  // Beams advance in step, so their tokens share a position. A prompt's tokens never do.
  const bool decodes = std::all_of(positions.begin(), positions.end(),
                                   [&](std::int32_t one) { return one == positions.front(); });
  const opline_id phase = decodes ? kDecodePhase : kPrefillPhase;
  Run run(*FindModel(key, kWhisper, "whisper decoder"), positions.empty() ? 0 : phase, 0);
  if (!positions.empty()) opline_run_items(positions.size(), positions.front());
  return ComputeIn(run, NameWhisperBlocks, compute);
}

// whisper.cpp gives up on a window if it cannot allocate one of its graphs.
void AbandonWindow() {
  if (const opline_id model = std::exchange(g_window, {}).model; model != 0) opline_run_fail(model);
}

Model& EncoderOf(const void* key) { return *FindModel(key, kWhisper, "whisper encoder"); }

// The run begins with the first graph of the window, and ends with the last.
int Encode(const void* key, Part part, const auto& compute) {
  const bool is_first = part == Part::kConvolutions, is_last = part == Part::kCross;
  const Window window = std::exchange(g_window, {});
  if (!is_last) g_window.next = is_first ? Part::kBlocks : Part::kCross;
  if (is_first ? !Run::ShouldRecord() : window.model == 0) return Unrecorded(compute);
  Model& model = EncoderOf(key);
  Run run = is_first ? Run(model, 0, 0) : Run(model, Run::Resumed());
  NameGraph* const name_rest = is_last ? NameWhisperCross : NameWhisperBlocks;
  const int status = ComputeIn(run, is_first ? NameWhisperConvolutions : name_rest, compute);
  run.stays_open = !is_last && !run.failed;
  if (run.stays_open) g_window.model = model.id();
  return status;
}

// OpenVINO or Core ML has done the rest, so this must not pass for the whole encoder.
int CrossAlone(const void* key, const auto& compute) {
  static const opline_id kPhase = opline_name("cross");
  if (!Run::ShouldRecord()) return Unrecorded(compute);
  Run run(EncoderOf(key), kPhase, 0);
  return ComputeIn(run, NameWhisperCross, compute);
}

// This call also waits for the device, unlike the asynchronous one inside it, which gives the
// steps.
int ComputeAndWait(hook::Next<int(Handle, Handle)> next, Handle scheduler, Handle graph) {
  const auto compute = [&] { return next(scheduler, graph); };
  const std::optional<WhisperModels> models = WhisperModelsOf(scheduler);
  const bool is_known = models && Run::Current() == nullptr && ReadsTensors();
  const Api& api = *HookedApi();
  const Part part = is_known ? PartOf(api, graph) : Part::kUnknown;
  if (part != g_window.next) AbandonWindow();
  if (part == g_window.next) return Encode(models->encoder, part, compute);
  if (part == Part::kDecoder) return Decode(models->decoder, PositionsOf(api, graph), compute);
  return part == Part::kCross ? CrossAlone(models->encoder, compute) : compute();
}

}  // namespace

void WatchWhisperGraphs(hook::Redirects& redirects) {
  const Api& api = *HookedApi();
  if (api.graph_get_tensor == nullptr || api.backend_buffer_get_usage == nullptr ||
      api.backend_buffer_is_host == nullptr)
    return;
  WatchNewSchedulers(redirects);
  redirects.Add<ComputeAndWait>("ggml_backend_sched_graph_compute");
}

}  // namespace opline::llama
