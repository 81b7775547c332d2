#include "runtimes/llama/hook/whisper_contexts.h"

#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "kit/hook/lock.h"
#include "runtimes/llama/abi/llama.h"
#include "runtimes/llama/hook/attach.h"
#include "runtimes/llama/hook/run.h"

namespace opline::llama {
namespace {

using hook::Word;

struct ContextsByScheduler : std::map<Handle, Handle> {};

// Each context holds one model file. Its first two bytes lend their addresses as keys.
WhisperModels ModelsOf(Handle context) { return {context, static_cast<const char*>(context) + 1}; }

// Collects the schedulers that this thread makes while it lives.
class NewSchedulers {
 public:
  NewSchedulers() : outer_(std::exchange(current_, this)) {}
  NewSchedulers(const NewSchedulers&) = delete;
  ~NewSchedulers() { current_ = outer_; }

  static void Note(Handle scheduler) {
    if (current_ != nullptr) current_->all_.push_back(scheduler);
  }

  void GiveTo(Handle context) const {
    const hook::Shared<ContextsByScheduler> contexts;
    for (Handle scheduler : all_) (*contexts)[scheduler] = context;
  }

 private:
  static inline constinit thread_local NewSchedulers* current_ = nullptr;
  NewSchedulers* outer_;
  std::vector<Handle> all_;
};

Handle MakeScheduler(hook::Next<Handle(Word, Word, Word, Word, Word, Word, Word, Word)> next,
                     Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {
  Handle scheduler = next(a, b, c, d, e, f, g, h);
  // It may have the address of one that was freed.
  hook::Shared<ContextsByScheduler>()->erase(scheduler);
  NewSchedulers::Note(scheduler);
  return scheduler;
}

Handle LoadContext(hook::Next<Handle(const char*, Parameters)> next, const char* path,
                   Parameters parameters) {
  // In a build that binds its own calls, this is the only one that we see.
  const NewSchedulers made;
  Handle context = next(path, parameters);
  if (context == nullptr) return nullptr;
  made.GiveTo(context);
  const std::string file = std::filesystem::path(path).filename();
  NameModel(ModelsOf(context).encoder, file + " encoder");
  NameModel(ModelsOf(context).decoder, file + " decoder");
  return context;
}

// A context may have many states, as for threads that transcribe side by side.
Handle MakeState(hook::Next<Handle(Handle)> next, Handle context) {
  const NewSchedulers made;
  Handle state = next(context);
  if (state != nullptr) made.GiveTo(context);
  return state;
}

void FreeContext(hook::Next<void(Handle)> next, Handle context) {
  if (context != nullptr) {
    std::erase_if(*hook::Shared<ContextsByScheduler>(),
                  [&](const auto& entry) { return entry.second == context; });
    ForgetModel(ModelsOf(context).encoder);
    ForgetModel(ModelsOf(context).decoder);
  }
  next(context);
}

}  // namespace

std::optional<WhisperModels> WhisperModelsOf(Handle scheduler) {
  const hook::Shared<ContextsByScheduler> contexts;
  const auto found = contexts->find(scheduler);
  return found != contexts->end() ? std::optional(ModelsOf(found->second)) : std::nullopt;
}

void WatchNewSchedulers(hook::Redirects& redirects) {
  redirects.Add<MakeScheduler>("ggml_backend_sched_new");
}

void AttachWhisper(const hook::Library& library) {
  if (!hook::OffersUnhooked(library, "whisper_init_state")) return;
  hook::Redirects redirects(library);
  for (const char* name :
       {"whisper_init_from_file_with_params", "whisper_init_from_file_with_params_no_state"})
    redirects.Add<LoadContext, 2 * hook::kUsualCopies>(name);
  redirects.Add<MakeState>("whisper_init_state");
  redirects.Add<FreeContext>("whisper_free");
}

}  // namespace opline::llama
