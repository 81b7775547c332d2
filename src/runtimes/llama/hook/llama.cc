// Makes a run of each batch that llama.cpp is given.
#include "runtimes/llama/abi/llama.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "kit/hook/lock.h"
#include "kit/hook/redirect.h"
#include "kit/hook/stray_steps.h"
#include "runtimes/llama/hook/attach.h"
#include "runtimes/llama/hook/batches.h"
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
  const void* (*model_get_vocab)(const void* model);
  std::int32_t (*vocab_bos)(const void* vocabulary);
  std::int32_t (*vocab_eos)(const void* vocabulary);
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

// The tokens before the batch's first, or before the furthest of those that it decodes.
std::optional<std::int64_t> ContextOf(const Llama& api, Handle context, const BatchSummary& batch) {
  if (batch.first_position)
    return batch.has_one_for_each_sequence ? batch.furthest_position : batch.first_position;
  if (api.get_memory == nullptr || api.memory_seq_pos_max == nullptr) return std::nullopt;
  Handle memory = api.get_memory(context);
  return memory != nullptr && batch.first_sequence == 0
             ? std::optional(api.memory_seq_pos_max(memory, 0) + 1)
             : std::nullopt;
}

// Builds without llama_set_warmup do not announce it. Their programs warm up on an empty text: just
// the tokens for its beginning and its end.
bool IsEmptyText(const Llama& api, Handle context, const BatchSummary& batch) {
  if (batch.first_position != 0 || api.model_get_vocab == nullptr || api.vocab_bos == nullptr ||
      api.vocab_eos == nullptr)
    return false;
  const void* vocabulary = api.model_get_vocab(api.get_model(context));
  const std::int32_t first = api.vocab_bos(vocabulary), last = api.vocab_eos(vocabulary);
  return last >= 0 &&
         batch.pair_of_tokens == (first >= 0 ? std::vector{first, last} : std::vector{last});
}

std::int32_t RunBatch(const Llama& api, Handle context, bool encodes, const auto& summarize,
                      const auto& process) {
  static const opline_id kPrefill = opline_name(llama::kPrefill),
                         kDecode = opline_name(llama::kDecode), kEncode = opline_name("encode");
  if (!Run::ShouldRecord()) {
    const hook::KnownCall call;
    return process();
  }
  const BatchSummary batch = summarize();
  Model* model = batch.count > 0 ? FindModel(api.get_model(context), llama::kRuntime) : nullptr;
  if (model == nullptr) return process();

  const bool decodes = !encodes && batch.has_one_for_each_sequence;
  model->NoteContext(decodes, SerialOf(context),
                     batch.count == 1 ? api.n_threads(context) : api.n_threads_batch(context));
  const std::int64_t before = encodes ? -1 : ContextOf(api, context, batch).value_or(-1);
  Run run(*model, encodes ? kEncode : (decodes ? kDecode : kPrefill),
          g_warms_up || IsEmptyText(api, context, batch) ? OPLINE_RUN_WARMUP : 0);
  opline_run_items(batch.count, before);
  const std::int32_t status = process();
  // Otherwise a token would seem to take only as long as queueing it.
  if (run.has_queued_work) api.synchronize(context);
  run.failed = run.failed || status != 0;
  return status;
}

template <bool kEncodes>
std::int32_t Process(hook::Next<std::int32_t(Handle, Batch)> next, Handle context, Batch batch) {
  return RunBatch(
      *next.helper<Llama>(), context, kEncodes, [&] { return Summarize(batch); },
      [&] { return next(context, batch); });
}

std::int32_t ProcessOpaque(hook::Next<std::int32_t(Handle, int, Handle)> next, Handle context,
                           int type, Handle batch) {
  constexpr int kEncode = 0, kDecode = 1;
  if (type != kEncode && type != kDecode) return next(context, type, batch);
  return RunBatch(
      *next.helper<Llama>(), context, type == kEncode, [&] { return SummarizeOpaque(batch); },
      [&] { return next(context, type, batch); });
}

const void* NamedAfter(const std::filesystem::path& path, const void* model,
                       hook::LoadTimer& load) {
  load.Charge(OPLINE_LOAD_READING);
  NameModel(model, path.filename());
  AddLoad(model, load);
  return model;
}

const void* Load(hook::Next<const void*(const char*, llama::Parameters)> next, const char* path,
                 llama::Parameters parameters) {
  hook::LoadTimer load;
  const void* model = next(path, parameters);
  return model != nullptr ? NamedAfter(path, model, load) : nullptr;
}

const void* LoadSplits(hook::Next<const void*(const char**, std::size_t, llama::Parameters)> next,
                       const char** paths, std::size_t count, llama::Parameters parameters) {
  hook::LoadTimer load;
  const void* model = next(paths, count, parameters);
  return model != nullptr ? NamedAfter(paths[0], model, load) : nullptr;
}

const void* LoadOpenFile(hook::Next<const void*(std::FILE*, llama::Parameters)> next,
                         std::FILE* file, llama::Parameters parameters) {
  hook::LoadTimer load;
  const void* model = next(file, parameters);
  if (model == nullptr) return nullptr;
  std::error_code ignored;
  std::string path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fileno(file)), ignored);
  if (path.ends_with(" (deleted)")) path.erase(path.rfind(' '));
  return NamedAfter(path, model, load);
}

Handle MakeContext(hook::Next<Handle(const void*, llama::Parameters)> next, const void* model,
                   llama::Parameters parameters) {
  hook::LoadTimer load;
  Handle context = next(model, parameters);
  load.Charge(OPLINE_LOAD_OTHER, "making the context");
  if (context != nullptr) AddLoad(model, load);
  return context;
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
  if (!hook::OffersUnhooked(library, "llama_decode") &&
      !hook::OffersUnhooked(library, "llama_process"))
    return;
  ExpectBatches();
  Llama api{};
  const auto find = [&]<typename Function>(const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(library.Find(name));
    return function != nullptr;
  };

  find("llama_get_memory", api.get_memory);
  find("llama_memory_seq_pos_max", api.memory_seq_pos_max);
  find("llama_model_get_vocab", api.model_get_vocab);
  find("llama_vocab_bos", api.vocab_bos);
  find("llama_vocab_eos", api.vocab_eos);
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
  redirects.Add<ProcessOpaque>("llama_process", kept);
  WatchOpaqueBatches(redirects);
  redirects.Add<Free>("llama_free");
  redirects.Add<FreeModel>("llama_model_free");
  redirects.Add<SetWarmup>("llama_set_warmup");
  for (const char* name : {"llama_model_load_from_file", "llama_load_model_from_file"})
    redirects.Add<Load>(name);
  redirects.Add<MakeContext>("llama_init_from_model");
  redirects.Add<LoadSplits>("llama_model_load_from_splits");
  redirects.Add<LoadOpenFile>("llama_model_load_from_file_ptr");
}

}  // namespace opline::llama
