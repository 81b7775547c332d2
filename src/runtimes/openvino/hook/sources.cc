#include "runtimes/openvino/hook/sources.h"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/files.h"
#include "base/strings.h"
#include "kit/hook/run.h"
#include "kit/layers/model_layers.h"
#include "models/onnx/bytes/skeleton.h"
#include "runtimes/openvino/abi/names.h"
#include "runtimes/openvino/hook/node_clock.h"

namespace opline::openvino {
namespace {

using hook::Next;
using hook::Word;
using SourcePointer = std::shared_ptr<Source>;
using Compiled = std::array<Shared, 2>;  // An ov::CompiledModel.

constexpr std::size_t kMostOverloads = 16;

struct Sources {
  struct Read {
    std::string model_name;
    std::string path;
    hook::LoadTimer load;
  };

  std::deque<Read> last_read;
  std::vector<SourcePointer> compiling;
};

constinit thread_local const SourcePointer* g_compiling = nullptr;

// `model` may be null. An IR is taken from that, as the program may have reshaped it.
Source SourceOf(const std::string& path, const void* model, const Api& api) {
  Source source;
  if (!path.empty()) source.name = std::filesystem::path(path).filename();
  // A pipe has been read to its end, and opening it again would block.
  std::error_code ignored;
  const Result<Mapping> file =
      std::filesystem::is_regular_file(path, ignored) ? MapFile(path) : Error{};
  const std::string_view bytes = file ? file->bytes() : "";
  if (path.ends_with(".xml")) {
    if (model == nullptr) return {source.name, kIrFormat, std::string(bytes)};
  } else if (std::string layers = hook::ModelLayers::OfBytes(bytes).encoded; !layers.empty()) {
    return {source.name, hook::ModelLayers::kFormat, std::move(layers)};
  } else if (Result<std::string> skeleton =
                 onnx::Resembles(bytes) ? onnx::Skeleton(bytes) : Error{}) {
    return {source.name, "onnx", std::move(*skeleton)};
  }
  return {source.name, kIrFormat, model != nullptr ? api.XmlOfModel(model) : ""};
}

class [[nodiscard]] Compilation {
 public:
  explicit Compilation(Source source) : source_(std::make_shared<Source>(std::move(source))) {
    hook::Shared<Sources>()->compiling.push_back(source_);
    source_->load.Skip();
  }
  Compilation(const Compilation&) = delete;
  ~Compilation() {
    source_->load.Charge(OPLINE_LOAD_COMPILING);
    std::erase(hook::Shared<Sources>()->compiling, source_);
  }

 private:
  SourcePointer source_;
  hook::Assigned<const SourcePointer*> on_this_thread_{g_compiling, &source_};
};

Shared ReadFile(Next<Shared(Word, Word, Word, Word)> next, Word core, Word path, Word weights,
                Word settings) {
  constexpr std::size_t kMostPaths = 64;
  hook::LoadTimer load;
  Shared model = next(core, path, weights, settings);
  load.Charge(OPLINE_LOAD_READING);
  Sources::Read read{next.helper<Api>()->NameOf(model.get()), CharactersOf(path), std::move(load)};
  const hook::Shared<Sources> sources;
  sources->last_read.push_front(std::move(read));
  if (sources->last_read.size() > kMostPaths) sources->last_read.pop_back();
  return model;
}

Sources::Read HowItWasRead(const std::string& name) {
  const hook::Shared<Sources> sources;
  const auto found = std::ranges::find(sources->last_read, name, &Sources::Read::model_name);
  return found != sources->last_read.end() ? *found : Sources::Read();
}

// Null if the program's own settings will do.
std::shared_ptr<const void> SettingsFor(Word device, const void* settings, const Api& api) {
  const bool needs_counters = !api.marks_nodes && std::string_view(CharactersOf(device)) == "CPU";
  return needs_counters ? WithCounters(settings, api) : nullptr;
}

Source SourceOf(Word path, const Api& api) { return SourceOf(CharactersOf(path), nullptr, api); }

Source SourceOf(const Shared* model, const Api& api) {
  if (*model == nullptr) return {};
  Sources::Read read = HowItWasRead(api.NameOf(model->get()));
  Source source = SourceOf(read.path, model->get(), api);
  source.load = std::move(read.load);
  return source;
}

// `From` is a path or a model. One overload calls another.
template <typename From, bool kNamesDevice>
Compiled Compile(Next<Compiled(Word, From, Word, const void*)> next, Word core, From from,
                 Word device, const void* settings) {
  const Api& api = *next.template helper<Api>();
  const std::shared_ptr<const void> ours =
      kNamesDevice ? SettingsFor(device, settings, api) : nullptr;
  if (ours != nullptr) settings = ours.get();
  if (g_compiling != nullptr) return next(core, from, device, settings);
  const Compilation compilation(SourceOf(from, api));
  return next(core, from, device, settings);
}

template <typename From>
void WrapCompile(hook::Redirects& redirects, std::string_view name, Api* api) {
  const bool names_device = std::ranges::any_of(
      std::array{"5ModelEERKSs", "5ModelEERKNSt7__cxx11", "modelERKSsS2_", "SaIcEEES8_"},
      [&](const char* arguments) { return Contains(name, arguments); });
  if (names_device) return redirects.Add<Compile<From, true>, kMostOverloads>(name, api);
  redirects.Add<Compile<From, false>, kMostOverloads>(name, api);
}

}  // namespace

void WrapSources(hook::Redirects& redirects, const hook::Library& library, Api* api) {
  for (const hook::Library::Symbol& symbol : library.exports()) {
    const std::string_view name = library.NameOf(symbol);
    // These take the model's bytes, or a path of wide characters.
    if (Contains(name, "6Tensor") || Contains(name, "char_traitsIwE")) continue;
    if (name.starts_with("_ZNK2ov4Core10read_modelE")) {
      redirects.Add<ReadFile, kMostOverloads>(name, api);
    } else if (name.starts_with("_ZN2ov4Core13compile_modelERKSt10shared_ptr")) {
      WrapCompile<const Shared*>(redirects, name, api);
    } else if (name.starts_with("_ZN2ov4Core13compile_modelE")) {
      WrapCompile<Word>(redirects, name, api);
    }
  }
}

// The device AUTO compiles on threads of its own.
std::shared_ptr<const Source> SourceBeingCompiled() {
  if (g_compiling != nullptr) return *g_compiling;
  const hook::Shared<Sources> sources;
  return sources->compiling.size() == 1 ? sources->compiling.front() : nullptr;
}

}  // namespace opline::openvino
