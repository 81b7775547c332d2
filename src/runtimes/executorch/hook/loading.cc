#include "runtimes/executorch/hook/loading.h"

#include <unordered_map>

#include "kit/hook/load_timer.h"
#include "kit/hook/run.h"
#include "kit/hook/safe_reader.h"
#include "kit/hook/symbols.h"

namespace opline::executorch {
namespace {

using hook::Address;
using hook::Next;
using hook::Word;

struct Loaded {
  struct Plan {
    HookedModel* model = nullptr;
    std::size_t methods = 0;
  };

  // A method is moved after it is loaded, so it is known by its plan.
  std::unordered_map<const void*, Plan> plans;
  // By file name and content, so that loading a model again and again takes no more memory.
  std::map<std::string, HookedModel*> models;
  std::deque<std::pair<Address, std::string>>
      files;  // Of the latest programs, by their FlatBuffers.
};

// The file that this thread has opened last, until a program is loaded.
constinit thread_local std::array<char, 256> g_opened{};
constinit thread_local std::vector<std::string>* g_partitions = nullptr;

Word OpenFile(Next<Word(Word, const char*, Word)> next, Word result, const char* path,
              Word option) {
  const std::string_view name = Split(path != nullptr ? path : "", "/").back();
  if (!name.ends_with(".ptd")) g_opened[name.copy(g_opened.data(), g_opened.size() - 1)] = '\0';
  return next(result, path, option);
}

// A Program begins with the address of its FlatBuffer.
Word LoadProgram(Next<Word(Word, Word, Word)> next, Word program, Word loader, Word verification) {
  constexpr std::size_t kMostFiles = 256;
  const Word result = next(program, loader, verification);
  const Address tables = hook::SafeReader().Word(reinterpret_cast<Address>(program));
  const hook::Shared<Loaded> loaded;
  loaded->files.emplace_front(tables, g_opened.data());
  loaded->files.resize(std::min(loaded->files.size(), kMostFiles));
  g_opened[0] = '\0';
  return result;
}

// Empty unless the program holds a FlatBuffer of its kind, with the method's plan in it.
std::string_view TablesOf(const MethodHead& method) {
  hook::SafeReader reader;
  ProgramHead program{};
  std::array<char, 8> bytes{};
  if (!reader.Read(reinterpret_cast<Address>(method.program), &program, sizeof(program))) return {};
  const auto begin = reinterpret_cast<Address>(program.tables);
  const bool fits = reader.Read(begin, bytes.data(), bytes.size()) &&
                    pte::HasIdentifier({bytes.data(), bytes.size()}) &&
                    reinterpret_cast<Address>(method.plan) - begin < program.size &&
                    reader.Read(begin + program.size - 1, bytes.data(), 1);
  return fits ? std::string_view(program.tables, program.size) : "";
}

std::string FileOf(std::string_view tables) {
  const hook::Shared<Loaded> loaded;
  for (const auto& [address, name] : loaded->files) {
    if (address == reinterpret_cast<Address>(tables.data())) return name.empty() ? "model" : name;
  }
  return "model";
}

std::string KeyOf(const std::string& file, const pte::LoadedMethod& method) {
  const std::hash<std::string_view> hash;
  std::size_t content = hash(method.program);
  for (const std::string& partition : method.partitions) content = content * 31 + hash(partition);
  return file + "/" + std::to_string(content) + "/" +
         std::to_string(static_cast<const char*>(method.plan) - method.program.data());
}

HookedModel* Describe(const MethodHead& method, const void* plan,
                      const std::vector<std::string>& partitions, const Core& core,
                      const hook::LoadTimer& load) {
  const auto step_down = [&](std::string_view problem) {
    static constinit std::atomic_flag said;
    if (!said.test_and_set())
      hook::WarnOfUnknownVersion(0, "ExecuTorch", core.version, problem,
                                 "its runs are not recorded");
    return nullptr;
  };
  const bool is_known = method.plan == plan && method.chain == 0 && method.instruction == 0;
  const pte::LoadedMethod loaded{is_known ? TablesOf(method) : "", plan, partitions};
  if (loaded.program.empty()) return step_down("its methods have another layout");
  const std::string file = FileOf(loaded.program), key = KeyOf(file, loaded);
  if (HookedModel* known = hook::Shared<Loaded>()->models[key]) return known;
  const Result<Graph> graph = pte::ReadMethod(loaded);
  if (!graph) return step_down("opline cannot read one of its programs");
  auto* model = new HookedModel(file, *graph, core, &method);
  load.Describe(model->id);
  opline_set_property(model->id, "memory", "reused");
  return hook::Shared<Loaded>()->models[key] = model;
}

ErrorCode InitMethod(Next<ErrorCode(MethodHead*, Word, Word, Word, Word, Word)> next,
                     MethodHead* method, Word plan, Word a, Word b, Word c, Word d) {
  std::vector<std::string> partitions;
  const hook::Assigned collecting(g_partitions, &partitions);
  hook::LoadTimer load;
  const ErrorCode error = next(method, plan, a, b, c, d);
  load.Charge(OPLINE_LOAD_COMPILING);
  HookedModel* model =
      error == kOk ? Describe(*method, plan, partitions, *next.helper<Core>(), load) : nullptr;
  // One that failed is destroyed too.
  if (method->plan != plan) return error;
  const hook::Shared<Loaded> loaded;
  Loaded::Plan& known = loaded->plans[plan];
  if (error == kOk) known.model = model;
  ++known.methods;
  return error;
}

void DestroyMethod(Next<void(MethodHead*)> next, MethodHead* method) {
  {
    const hook::Shared<Loaded> loaded;
    const auto found = loaded->plans.find(method->plan);
    if (found != loaded->plans.end() && --found->second.methods == 0) loaded->plans.erase(found);
  }
  next(method);
}

// The runtime frees the data afterwards.
ErrorCode CompilePartition(
    Next<ErrorCode(const char*, std::size_t, Word, Word, Word, Word, Word, Word, Word)> next,
    const char* data, std::size_t size, Word a, Word b, Word c, Word d, Word e, Word f, Word g) {
  if (g_partitions != nullptr) g_partitions->emplace_back(pte::PartitionTables({data, size}));
  return next(data, size, a, b, c, d, e, f, g);
}

}  // namespace

void RedirectLoading(hook::Redirects& redirects, Core* core) {
  redirects.Add<OpenFile>("_ZN10executorch9extension14FileDataLoader4fromEPKcm");
  redirects.Add<OpenFile>("_ZN10executorch9extension14MmapDataLoader4fromEPKcNS1_11MlockConfigE");
  redirects.Add<LoadProgram>(
      "_ZN10executorch7runtime7Program4loadEPNS0_10DataLoaderENS1_12VerificationE");
  redirects.Add<InitMethod>(kInitMethod, core);
  redirects.Add<DestroyMethod>("_ZN10executorch7runtime6MethodD*");
}

void RedirectPartitionLoading(hook::Redirects& redirects) {
  redirects.Add<CompilePartition>(kCompilePartition);
}

HookedModel* ModelOfMethod(const void* method) {
  const hook::Shared<Loaded> loaded;
  const auto found = loaded->plans.find(static_cast<const MethodHead*>(method)->plan);
  return found != loaded->plans.end() ? found->second.model : nullptr;
}

}  // namespace opline::executorch
