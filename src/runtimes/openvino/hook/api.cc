#include "runtimes/openvino/hook/api.h"

#include <dlfcn.h>

#include <ios>
#include <streambuf>

#include "kit/hook/classes.h"
#include "kit/hook/input_shapes.h"
#include "kit/hook/symbols.h"

namespace opline::openvino {
namespace {

// An object of one of the host's classes, whose first virtual function is its destructor.
class HostObject {
 public:
  template <typename... Arguments>
  explicit HostObject(void (*construct)(void*, Arguments...),
                      std::type_identity_t<Arguments>... arguments) {
    construct(get(), arguments...);
  }
  HostObject(const HostObject&) = delete;
  ~HostObject() { hook::CallVirtual<void>(get(), 0); }

  void* get() { return room_.data(); }

 private:
  alignas(std::max_align_t) std::array<char, 4096> room_{};
};

}  // namespace

Api::Api(const hook::Library& library) : path_(library.path()) {
  struct Version {
    const char* build;
    const char* description;
  };
  Version (*get_version)() = nullptr;
  hook::Symbols symbols(library);
  symbols.Need("get_openvino_version", get_version);
  symbols.Need("_ZNK2ov5Model8get_name*", model_name_);
  symbols.Need("_ZNK2ov5Model5cloneEv", clone_);
  symbols.Need("_ZNK2ov13CompiledModel17get_runtime_modelEv", runtime_model_);
  symbols.Need("_ZN2ov4pass9SerializeC1ERSoS2_NS1_7VersionE", make_serializer_);
  symbols.Need("_ZN2ov4pass9Serialize12run_on_modelERKSt10shared_ptrINS_5ModelEE", serialize_);
  symbols.Need("_ZNK2ov17ISyncInferRequest18get_compiled_modelEv", compiled_model_);
  symbols.Need("_ZNK2ov17ISyncInferRequest10get_inputsEv", inputs_);
  symbols.Need("_ZNK2ov17ISyncInferRequest14get_tensor_ptr*", tensor_);
  symbols.Need("_ZNK2ov6OutputIKNS_4NodeEE10get_tensorEv", port_tensor_);
  symbols.Need("_ZNK2ov10descriptor6Tensor12get_any_name*", tensor_name_);
  symbols.Need("_ZNK2ov6OutputIKNS_4NodeEE17get_partial_shapeEv", port_shape_);
  symbols.Need("_ZNK2ov12PartialShape9is_staticEv", is_static_);
  symbols.Need("_ZNK2ov6Tensor9get_shapeEv", tensor_shape_);
  infer_slot =
      symbols.NeedSlot("_ZTVN2ov18IAsyncInferRequestE", "_ZN2ov18IAsyncInferRequest5inferEv");
  if (get_version != nullptr) version = get_version().build;
  version = version.substr(0, version.find('-'));
  marks_nodes = version >= "2025.4";
  has_old_strings = library.Find("_ZNK2ov5Model8get_nameEv") != nullptr;
  if (!marks_nodes) symbols.Need("_ZN2ov3AnyC1EPKc", make_any_);
  problem = symbols.problem();
  // Some of those functions returned copies then, under the same symbols.
  if (problem.empty() && version < "2024") problem = "it is older than 2024.0";
}

Api::Any Api::AnyOf(const char* text) const {
  Any any{};
  make_any_(&any, text);
  return any;
}

// The streams must come from the host's libstdc++, as ours has other locales.
std::string Api::Serialize(const Shared& model) const {
  const std::unique_ptr<void, int (*)(void*)> library(
      dlopen(path_.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose);
  const auto make_buffer = reinterpret_cast<void (*)(void*, std::ios_base::openmode)>(
      dlsym(library.get(), "_ZNSt15basic_stringbufIcSt11char_traitsIcESaIcEEC1ESt13_Ios_Openmode"));
  const auto make_stream = reinterpret_cast<void (*)(void*, void*)>(
      dlsym(library.get(), "_ZNSoC1EPSt15basic_streambufIcSt11char_traitsIcEE"));
  if (make_buffer == nullptr || make_stream == nullptr) {
    dlerror();  // Or the program would take our failure for its own.
    return "";
  }
  HostObject buffer(make_buffer, std::ios_base::in | std::ios_base::out);
  HostObject xml(make_stream, buffer.get()), nowhere(make_stream, nullptr);
  HostObject serializer(make_serializer_, xml.get(), nowhere.get(), 0);
  serialize_(serializer.get(), model);
  std::string text;
  std::array<char, 4096> part{};
  auto* const source = static_cast<std::streambuf*>(buffer.get());
  while (const std::streamsize size = source->sgetn(part.data(), part.size()))
    text.append(part.data(), size);
  return text;
}

// Serializing changes a model's notes, so it is given a copy. That shares the weights.
std::string Api::XmlOfModel(const void* model) const try {
  return Serialize(clone_(model));
} catch (...) {
  return "";
}

std::string Api::XmlOfExecutedGraph(const Shared& compiled) const try {
  const std::array<Shared, 2> as_compiled_model = {compiled, nullptr};
  return Serialize(runtime_model_(&as_compiled_model));
} catch (...) {
  return "";
}

Api::Inputs Api::InputsOf(const void* request) const {
  Inputs inputs;
  for (const Port& port : std::span(inputs_(request).begin, inputs_(request).end)) {
    inputs.are_static = inputs.are_static && is_static_(port_shape_(port));
    try {
      inputs.names.emplace_back(CharactersOf(tensor_name_(port_tensor_(port))));
    } catch (...) {  // It has none.
      inputs.names.push_back("input" + std::to_string(inputs.names.size()));
    }
  }
  return inputs;
}

std::string Api::ShapesOf(const void* request, const Inputs& inputs) const try {
  std::string shapes;
  const Port* port = inputs_(request).begin;
  for (const std::string& name : inputs.names)
    hook::AppendShape(shapes, name, tensor_shape_(tensor_(request, *port++)));
  return shapes;
} catch (...) {
  return "";
}

}  // namespace opline::openvino
