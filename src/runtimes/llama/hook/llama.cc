// Makes a run of each batch that llama.cpp is given.
#include "runtimes/llama/abi/llama.h"

#include <algorithm>
#include <bit>
#include <filesystem>
#include <set>

#include "kit/hook/lock.h"
#include "kit/hook/redirect.h"
#include "runtimes/llama/hook/attach.h"
#include "runtimes/llama/hook/run.h"

namespace opline::llama {
namespace {

using llama::Batch;

// One copy of libllama.
struct Llama {
  const void* (*get_model)(Handle context);
  void (*synchronize)(Handle context);
  std::int32_t (*n_threads)(Handle context);
  std::int32_t (*n_threads_batch)(Handle context);
  // These may be null.
  Handle (*get_memory)(Handle context);
  std::int32_t (*memory_seq_pos_max)(Handle memory, std::int32_t sequence);
};

constinit thread_local bool g_warms_up = false;

// A new context often gets the address of the last, so one that is freed is forgotten.
std::uint64_t SerialOf(Handle context, bool forget = false) {
  struct Serials : std::map<Handle, std::uint64_t> {};
  static constinit std::uint64_t count = 0;
  const hook::Shared<Serials> serials;
  if (forget) return serials->erase(context);
  std::uint64_t& serial = (*serials)[context];
  return serial != 0 ? serial : serial = ++count;
}

void Free(hook::Next<void(Handle)> next, Handle context) {
  SerialOf(context, true);
  next(context);
}

// Decoding adds one token to each sequence, however many there are.
bool IsDecoding(const Batch& batch) {
  if (batch.count == 1) return true;
  if (batch.sequences == nullptr) return false;
  std::set<std::int32_t> sequences;
  return std::all_of(
      batch.sequences, batch.sequences + batch.count,
      [&](const std::int32_t* of_token) { return sequences.insert(*of_token).second; });
}

// The tokens before the batch's first, or before the furthest of those that it decodes.
std::optional<std::int64_t> ContextOf(const Llama& api, Handle context, const Batch& batch,
                                      bool decodes) {
  if (batch.positions != nullptr)
    return *std::max_element(batch.positions, batch.positions + (decodes ? batch.count : 1));
  if (api.get_memory == nullptr || api.memory_seq_pos_max == nullptr) return std::nullopt;
  Handle memory = api.get_memory(context);
  const std::int32_t sequence = batch.sequences != nullptr ? **batch.sequences : 0;
  return memory != nullptr && sequence == 0 ? std::optional(api.memory_seq_pos_max(memory, 0) + 1)
                                            : std::nullopt;
}

template <bool kEncodes>
std::int32_t Process(hook::Next<std::int32_t(Handle, Batch)> next, Handle context, Batch batch) {
  static const opline_id kPrefill = opline_name(llama::kPrefill),
                         kDecode = opline_name(llama::kDecode), kEncode = opline_name("encode");
  const Llama& api = *next.helper<Llama>();
  Model* model = Run::ShouldRecord() && batch.count > 0
                     ? FindModel(api.get_model(context), llama::kRuntime)
                     : nullptr;
  if (model == nullptr) return next(context, batch);

  const bool decodes = !kEncodes && IsDecoding(batch);
  model->NoteContext(decodes, SerialOf(context),
                     batch.count == 1 ? api.n_threads(context) : api.n_threads_batch(context));
  const std::int64_t before = kEncodes ? -1 : ContextOf(api, context, batch, decodes).value_or(-1);
  Run run(*model, kEncodes ? kEncode : (decodes ? kDecode : kPrefill),
          g_warms_up ? OPLINE_RUN_WARMUP : 0);
  opline_run_items(batch.count, before);
  const std::int32_t status = next(context, batch);
  // Otherwise a token would seem to take only as long as queueing it.
  if (run.has_queued_work) api.synchronize(context);
  run.failed = run.failed || status != 0;
  return status;
}

const void* Load(hook::Next<const void*(const char*, llama::Parameters)> next, const char* path,
                 llama::Parameters parameters) {
  const void* model = next(path, parameters);
  if (model != nullptr) NameModel(model, std::filesystem::path(path).filename());
  return model;
}

void FreeModel(hook::Next<void(Handle)> next, Handle model) {
  ForgetModel(model);
  next(model);
}

void SetWarmup(hook::Next<void(Handle, bool)> next, Handle context, bool warms_up) {
  g_warms_up = warms_up;
  next(context, warms_up);
}

}  // namespace

void AttachLlama(const hook::Library& library) {
  if (!hook::OffersUnhooked(library, "llama_decode")) return;
  Llama api{};
  const auto find = [&]<typename Function>(const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(library.Find(name));
    return function != nullptr;
  };

  find("llama_get_memory", api.get_memory);
  find("llama_memory_seq_pos_max", api.memory_seq_pos_max);
  if (!find("llama_get_model", api.get_model) || !find("llama_synchronize", api.synchronize) ||
      !find("llama_n_threads", api.n_threads) ||
      !find("llama_n_threads_batch", api.n_threads_batch))
    return;
  static constinit std::array<Llama, hook::kUsualCopies> copies{};
  static constinit std::size_t count = 0;
  Llama* kept = &(copies[count++ % copies.size()] = api);
  hook::Redirects redirects(library);
  redirects.Add<Process<false>>("llama_decode", kept);
  redirects.Add<Process<true>>("llama_encode", kept);
  redirects.Add<Free>("llama_free");
  redirects.Add<FreeModel>("llama_model_free");
  redirects.Add<SetWarmup>("llama_set_warmup");
  for (const char* name : {"llama_model_load_from_file", "llama_load_model_from_file"})
    redirects.Add<Load>(name);
}

}  // namespace opline::llama
