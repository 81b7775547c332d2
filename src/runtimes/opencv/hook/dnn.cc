// A run is a call of Net::forward, and a step is a call of a layer's virtual forward. Both are
// public, so this holds for builds that hide their internals. Fused layers are never called.
#include <algorithm>
#include <filesystem>
#include <map>

#include "base/strings.h"
#include "kit/hook/lock.h"
#include "kit/hook/redirect.h"
#include "kit/hook/stray_steps.h"
#include "models/onnx/bytes/skeleton.h"
#include "models/onnx/bytes/without_weights.h"
#include "runtimes/opencv/hook/attach.h"
#include "runtimes/opencv/hook/network.h"

namespace opline::opencv {
namespace {

// The namespace ends in a date.
constexpr std::string_view kNamespace = "_ZN2cv3dnn14dnn4_v";
constexpr std::size_t kDateSize = 8;
constexpr std::string_view kString = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";

struct Runtime {
  Api api;
  std::string version;
};

enum Setting { kTarget, kBackend, kFusion };

struct Known {
  Source source;
  std::array<int, 3> settings = {0, 0, 1};
  std::shared_ptr<Network> network;  // From its first run in these settings.
};

struct Nets {
  std::map<const void*, Known> known;
  std::vector<std::unique_ptr<Runtime>> runtimes;
};

// Null within a layer, which may call others of its own.
constinit thread_local Network* g_running = nullptr;

void ForwardLayer(hook::Next<void(Layer*, hook::Word, hook::Word, hook::Word)> next, Layer* layer,
                  hook::Word inputs, hook::Word outputs, hook::Word internals) {
  struct Step {
    Network* network;
    opline_id id;
    ~Step() {
      if (id != 0) network->EndStep(id);
      g_running = network;
    }
  };
  Network* network = std::exchange(g_running, nullptr);
  if (network == nullptr)
    hook::WarnOfStrayStep("OpenCV ran layers outside Net::forward, and they are not recorded");
  const hook::KnownCall call;
  const Step step{network, network != nullptr ? network->BeginStep(*layer) : 0};
  next(layer, inputs, outputs, internals);
}

void HookClassOf(const Layer& layer, const Api& api) {
  constexpr std::size_t kMostClasses = 256;
  void** slot = layer.table + api.forward_slot;
  const std::optional<hook::Library> self = hook::Library::At(&kNamespace);
  const std::optional<hook::Library> owner = hook::Library::At(slot);
  const hook::Shared<Nets> lock;
  if (!owner || self->Holds(*slot)) return;
  if (void* wrapper = hook::Wrap<ForwardLayer, kMostClasses>(*slot)) owner->Write(slot, wrapper);
}

std::shared_ptr<Network> NetworkOf(const Runtime& runtime, const Net& net) {
  Source source;
  int target = 0;
  {
    const hook::Shared<Nets> nets;
    Known& known = nets->known[net.network];
    if (known.network) return known.network;
    source = known.source;
    target = known.settings[kTarget];
  }
  auto network =
      std::make_shared<Network>(runtime.api, net, source, runtime.version, IsOpenCl(target));
  std::map<void**, const Layer*> by_class;
  for (const Layer* layer : network->layers()) by_class[layer->table] = layer;
  for (const auto& [table, layer] : by_class) HookClassOf(*layer, runtime.api);
  return hook::Shared<Nets>()->known[net.network].network = network;
}

class [[nodiscard]] Run {
 public:
  Run(const Runtime& runtime, const Net& net, std::span<const String> outputs)
      : network_(NetworkOf(runtime, net)), outer_(std::exchange(g_running, network_.get())) {
    network_->BeginRun(outputs);
  }
  Run(const Run&) = delete;
  ~Run() {
    network_->EndRun(succeeded_);
    g_running = outer_;
  }
  void Succeed() { succeeded_ = true; }

 private:
  std::shared_ptr<Network> network_;
  Network* outer_;
  bool succeeded_ = false;
};

// cv::Mat. Its constructor is never called: it is built in the caller's place.
struct Mat {
  Mat(const Mat&) {}  // NOLINT(modernize-use-equals-default)
  ~Mat() {}           // NOLINT(modernize-use-equals-default): it must not be trivial.
};

Mat ForwardToResult(hook::Next<Mat(Net*, const String*)> next, Net* net, const String* name) {
  Run run(*next.helper<Runtime>(), *net, {name, 1});
  Mat result = next(net, name);
  run.Succeed();
  return result;
}

void ForwardToName(hook::Next<void(Net*, hook::Word, const String*)> next, Net* net,
                   hook::Word outputs, const String* name) {
  Run run(*next.helper<Runtime>(), *net, {name, 1});
  next(net, outputs, name);
  run.Succeed();
}

void ForwardToNames(hook::Next<void(Net*, hook::Word, const Vector<String>*)> next, Net* net,
                    hook::Word outputs, const Vector<String>* names) {
  Run run(*next.helper<Runtime>(), *net, names->items());
  next(net, outputs, names);
  run.Succeed();
}

// A new network may have the address of an old one.
void Construct(hook::Next<void(Net*)> next, Net* net) {
  next(net);
  hook::Shared<Nets>()->known.erase(net->network);
}

// Times on another target, or with other fusions, are another model's.
template <Setting kSetting, typename Value>
void Configure(hook::Next<void(Net*, Value)> next, Net* net, Value value) {
  {
    const hook::Shared<Nets> nets;
    Known& known = nets->known[net->network];
    if (std::exchange(known.settings[kSetting], value) != value) known.network.reset();
  }
  next(net, value);
}

// So are those of a network that has gained layers.
hook::Word Extend(hook::Next<hook::Word(Net*, hook::Word, hook::Word, hook::Word, hook::Word)> next,
                  Net* net, hook::Word a, hook::Word b, hook::Word c, hook::Word d) {
  hook::Shared<Nets>()->known[net->network].network.reset();
  return next(net, a, b, c, d);
}

void NoteSource(const Net& net, std::string name, std::string_view model) {
  Result<std::string> skeleton = onnx::Skeleton(model);
  hook::Shared<Nets>()->known[net.network] = {
      {std::move(name), skeleton ? std::move(*skeleton) : ""}};
}

// Later versions have further parameters.
Net ReadFile(hook::Next<Net(const String*, hook::Word)> next, const String* path, hook::Word more) {
  const hook::KnownCall call;
  Net net = next(path, more);
  if (const Result<std::string> model = onnx::ReadWithoutWeights(path->text))
    NoteSource(net, std::filesystem::path(path->view()).filename(), *model);
  return net;
}

Net ReadBytes(hook::Next<Net(const char*, std::size_t, hook::Word)> next, const char* bytes,
              std::size_t size, hook::Word more) {
  const hook::KnownCall call;
  Net net = next(bytes, size, more);
  NoteSource(net, "(from memory)", {bytes, size});
  return net;
}

// "3dnn14dnn4_v20220524", or nothing.
std::string FindNamespace(const hook::Library& library) {
  for (const hook::Library::Symbol& symbol : library.exports()) {
    const std::string_view name = library.NameOf(symbol);
    if (name.starts_with(kNamespace))
      return std::string(name.substr(3, kNamespace.size() + kDateSize - 3));
  }
  return "";
}

std::optional<Api> FindApi(const hook::Library& library, const std::string& space) {
  const auto find = [&]<typename F>(F*& function, const char* method) {
    function = reinterpret_cast<F*>(library.Find(("_ZNK" + space + "3Net" + method).c_str()));
    return function != nullptr;
  };
  Api api{};
  const hook::Library::Symbol* table = library.FindSymbol(("_ZTVN" + space + "5LayerE").c_str());
  const void* forward = library.Find(
      ("_ZN" + space + "5Layer7forwardERKNS_11_InputArrayERKNS_12_OutputArrayES8_").c_str());
  if (!find(api.layer_names, "13getLayerNamesB5cxx11Ev") || !find(api.layer, "8getLayerEi") ||
      !find(api.layer_inputs, "14getLayerInputsEi") || table == nullptr || forward == nullptr)
    return std::nullopt;
  // The functions follow an offset and the type_info.
  const auto functions = std::span(reinterpret_cast<void**>(library.AddressOf(table->st_value)),
                                   table->st_size / sizeof(void*))
                             .subspan(2);
  if (std::count(functions.begin(), functions.end(), forward) != 1) return std::nullopt;
  api.forward_slot = static_cast<std::size_t>(
      std::find(functions.begin(), functions.end(), forward) - functions.begin());
  return api;
}

// From "libopencv_dnn.so.4.6.0".
std::string VersionOf(const hook::Library& library) {
  std::error_code ignored;
  const std::string name = std::filesystem::canonical(library.path(), ignored).filename();
  const std::size_t suffix = name.find(".so.");
  return suffix == std::string::npos ? "" : name.substr(suffix + 4);
}

}  // namespace

void AttachDnn(const hook::Library& library) {
  const std::string file = std::filesystem::path(library.path()).filename();
  if (!file.starts_with("libopencv_dnn.") && !file.starts_with("libopencv_world.")) return;
  const std::string space = FindNamespace(library);
  const std::string net = "_ZN" + space + "3Net";
  const std::string forward_to_result = net + "7forwardERK" + std::string(kString);
  if (library.Find(forward_to_result.c_str()) != nullptr &&
      !hook::OffersUnhooked(library, forward_to_result.c_str()))
    return;
  const std::optional<Api> api = FindApi(library, space);
  if (!api) {
    return opline_warn(0,
                       ("the layers of " + file +
                        " are not recorded: opline knows OpenCV 4.6 to 4.x, built with libstdc++")
                           .c_str());
  }
  Runtime* runtime =
      hook::Shared<Nets>()
          ->runtimes.emplace_back(std::make_unique<Runtime>(Runtime{*api, VersionOf(library)}))
          .get();
  hook::Redirects redirects(library);
  redirects.Add<ForwardToResult>(forward_to_result, runtime);
  redirects.Add<ForwardToName>(net + "7forwardERKNS_12_OutputArrayERKNSt7__cxx11*", runtime);
  redirects.Add<ForwardToNames>(net + "7forwardERKNS_12_OutputArrayERKSt6vector*", runtime);
  redirects.Add<ForwardToNames>(net + "7forwardERSt6vector*", runtime);
  redirects.Add<Construct>(net + "C1Ev");
  redirects.Add<Configure<kTarget, int>>(net + "19setPreferableTargetEi");
  redirects.Add<Configure<kBackend, int>>(net + "20setPreferableBackendEi");
  redirects.Add<Configure<kFusion, bool>>(net + "12enableFusionEb");
  for (const char* method : {"8addLayerE*", "14addLayerToPrevE*"})
    redirects.Add<Extend, 4 * hook::kUsualCopies>(net + method);
  redirects.Add<ReadFile>("_ZN" + space + "15readNetFromONNXERKNSt7__cxx11*");
  redirects.Add<ReadBytes>("_ZN" + space + "15readNetFromONNXEPKcm*");
}

}  // namespace opline::opencv
