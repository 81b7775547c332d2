// The compiled models of libLiteRt.so, which its C++ interface calls too.
#include <sys/mman.h>

#include <filesystem>

#include "base/files.h"
#include "kit/hook/redirect.h"
#include "runtimes/litert/hook/attach.h"
#include "runtimes/litert/hook/run.h"
#include "runtimes/litert/hook/sessions.h"
#include "runtimes/litert/hook/xnnpack_kernel.h"

namespace opline::litert {
namespace {

using hook::Next;
using hook::Word;
using Sources = std::map<Word, Source>;

int NoteModel(int status, const Word* model, const auto& read) {
  if (status != 0) return status;
  Source source = read();
  std::swap((*hook::Shared<Sources>())[*model], source);
  return status;
}

int CreateFromFile(Next<int(Word, const char*, Word*)> next, Word environment, const char* path,
                   Word* model) {
  return NoteModel(next(environment, path, model), model, [&] {
    return Source{std::filesystem::path(path).filename(), hook::ModelGraph::OfFile(path)};
  });
}

int CreateFromBuffer(Next<int(Word, const char*, std::size_t, Word*)> next, Word environment,
                     const char* bytes, std::size_t size, Word* model) {
  return NoteModel(next(environment, bytes, size, model), model, [&] {
    return Source{"(from memory)", hook::ModelGraph({bytes, size})};
  });
}

int CreateFromDescriptor(Next<int(Word, int, std::size_t, std::size_t, Word*)> next,
                         Word environment, int descriptor, std::size_t offset, std::size_t size,
                         Word* model) {
  return NoteModel(next(environment, descriptor, offset, size, model), model, [&] {
    void* data = mmap(nullptr, offset + size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED) return Source();
    const Mapping file(data, offset + size);
    return Source{"(from a descriptor)", hook::ModelGraph(file.bytes().substr(offset))};
  });
}

void DestroyModel(Next<void(Word)> next, Word model) {
  const auto entry = hook::Shared<Sources>()->extract(model);
  next(model);
}

Source SourceOf(Word model) {
  const hook::Shared<Sources> sources;
  const auto found = sources->find(model);
  return found == sources->end() ? Source() : found->second;
}

int Compile(Next<int(Word, Word, Word, Word*)> next, Word environment, Word model, Word options,
            Word* compiled) {
  // Some wheels call this library, and their Python object has the session.
  if (Interpreter::IsOneLoading()) return next(environment, model, options, compiled);
  Source source = SourceOf(model);
  source.runtime_version = VersionOfWheel(next.helper<const char>());
  auto session = std::make_shared<Session>(std::move(source));
  const Interpreter::Loading loading(session->interpreter());
  session->load.Skip();
  const int status = next(environment, model, options, compiled);
  session->load.Charge(OPLINE_LOAD_COMPILING);
  if (status == 0) AddSession(*compiled, session);
  return status;
}

int CompileUnrecorded(Next<int(Word, Word, Word, Word)> next, Word a, Word b, Word c, Word d) {
  if (!Interpreter::IsOneLoading())
    opline_warn(0, "compiled models of this LiteRT are not recorded: opline knows version 2.4");
  return next(a, b, c, d);
}

void DestroyCompiled(Next<void(Word)> next, Word compiled) {
  RemoveSession(compiled);
  next(compiled);
}

// All ways to run begin with these two arguments, and some call another.
int RunCompiled(Next<int(Word, std::size_t, Word, Word, Word, Word, Word, Word)> next,
                Word compiled, std::size_t signature, Word a, Word b, Word c, Word d, Word e,
                Word f) {
  static constinit thread_local Word running = nullptr;
  const std::shared_ptr<Session> session = running == compiled ? nullptr : FindSession(compiled);
  if (!session) return next(compiled, signature, a, b, c, d, e, f);
  const hook::Assigned assigned(running, compiled);
  Run run(*session, signature);
  const int status = next(compiled, signature, a, b, c, d, e, f);
  if (status == 0) run.Succeed();
  return status;
}

}  // namespace

void AttachCompiledModels(const hook::Library& library) {
  if (!hook::OffersUnhooked(library, "LiteRtCreateCompiledModel")) return;
  HookXnnpack(library);
  hook::Redirects redirects(library);
  // Before this function came, several of the others took other arguments.
  if (library.Find("LiteRtCreateModelFromFd") == nullptr)
    return redirects.Add<CompileUnrecorded>("LiteRtCreateCompiledModel");
  redirects.Add<CreateFromFile>("LiteRtCreateModelFromFile");
  redirects.Add<CreateFromBuffer>("LiteRtCreateModelFromBuffer");
  redirects.Add<CreateFromDescriptor>("LiteRtCreateModelFromFd");
  redirects.Add<DestroyModel>("LiteRtDestroyModel");
  redirects.Add<Compile>("LiteRtCreateCompiledModel", const_cast<char*>(library.path()));
  redirects.Add<DestroyCompiled>("LiteRtDestroyCompiledModel");
  redirects.Add<RunCompiled, 4 * hook::kUsualCopies>("LiteRtRunCompiledModel*");
}

}  // namespace opline::litert
