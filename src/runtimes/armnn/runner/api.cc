#include "runtimes/armnn/runner/api.h"

#include <cstring>
#include <filesystem>

#include "base/strings.h"
#include "kit/hook/redirect.h"
#include "runtimes/armnn/hook/calls.h"

namespace opline::armnn {
namespace {

namespace fs = std::filesystem;

constexpr const char* kString = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";

// Zeros are an empty Optional, and version 22's default OptimizerOptions.
struct alignas(16) Zeros : std::array<std::byte, 128> {};

// Without its development package, a library has only its numbered name.
Result<runner::SharedLibrary> OpenRuntime(const std::string& library) {
  for (const char* number : {".33", ".22"}) {
    if (Contains(library, "/")) break;
    if (auto opened = runner::SharedLibrary::Open(library + number)) return opened;
  }
  return runner::SharedLibrary::Open(library);
}

Result<runner::SharedLibrary> OpenParser(const fs::path& folder, bool is_old) {
  for (const char* number : {is_old ? ".22" : ".24", ""}) {
    const fs::path file = folder / (std::string("libarmnnTfLiteParser.so") + number);
    if (std::error_code ignored; fs::exists(file, ignored))
      return runner::SharedLibrary::Open(file);
  }
  return Error{"Arm NN's TFLite parser is not beside it, in '" + folder.string() + "'",
               "install it: on Debian, the package libarmnntfliteparser-dev", Fault::kRuntime};
}

void AttachHook() {
  for (const hook::Library& library : hook::LoadedLibraries()) AttachToArmNn(library);
}

// Debian keeps the backends there, and its Arm NN does not find them by itself.
std::string BackendsFolder(const fs::path& folder, std::string_view major) {
  const fs::path below = folder / ("armnn" + std::string(major));
  std::error_code ignored;
  return fs::is_directory(below, ignored) ? below.string() : "";
}

Error Failed(std::string_view doing, std::string_view why) {
  RemoveSuffix(why, "\n");
  return {"Arm NN could not " + std::string(doing) + ": " + std::string(why),
          "it may lack one of the model's operators: try another --backend, or --runtime",
          Fault::kRuntime};
}

}  // namespace

Result<Driven> Driven::Open(const std::string& library) {
  OPLINE_LET(runtime, OpenRuntime(library));
  Driven driven;
  runtime.Need("_ZN5armnn8IRuntime9CreateRawERKNS0_15CreationOptionsE", driven.create_runtime_);
  const auto loaded = hook::Library::At(reinterpret_cast<const void*>(driven.create_runtime_));
  if (!loaded) {
    return Error{"'" + library + "' is not Arm NN's library", "name libarmnn.so with --runtime-lib",
                 Fault::kRuntime};
  }
  AttachHook();
  const std::string version = VersionOfArmNn(), major = version.substr(0, version.find('.'));
  if (!IsOneOf(major, {"22", "33"})) {
    return Error{"opline can drive the versions 22 and 33 of Arm NN's interface, and this is " +
                     (version.empty() ? "another" : version),
                 "profile a program that runs the model, such as ExecuteNetwork, with 'opline "
                 "record'",
                 Fault::kRuntime};
  }
  driven.is_old_ = major == "22";
  const fs::path folder = fs::path(loaded->path()).parent_path();
  OPLINE_LET(parser, OpenParser(folder, driven.is_old_));
  AttachHook();
  OPLINE_TRY(driven.FindFunctions(runtime, parser));
  try {
    const RuntimeOptions22 old_options{.backends_path = BackendsFolder(folder, major)};
    const RuntimeOptions33 options{.backends_path = old_options.backends_path};
    driven.runtime_ =
        driven.is_old_ ? driven.create_runtime_(&old_options) : driven.create_runtime_(&options);
  } catch (const std::exception& error) {
    return Error{std::string("Arm NN could not start: ") + error.what(), "check its installation",
                 Fault::kRuntime};
  }
  return driven;
}

Status Driven::FindFunctions(runner::SharedLibrary& runtime, runner::SharedLibrary& parser) {
  const auto need = [](runner::SharedLibrary& library, const std::string& name, auto*& function) {
    library.Need(name.c_str(), function);
  };
  const std::string of_runtime = is_old_ ? "5armnn7Runtime" : "5armnn8IRuntime";
  const std::string of_parser =
      is_old_ ? "17armnnTfLiteParser12TfLiteParser" : "17armnnTfLiteParser13ITfLiteParser";
  need(runtime, "_ZN5armnn23BackendRegistryInstanceEv", registry_);
  need(runtime, "_ZNK5armnn15BackendRegistry21GetBackendIdsAsStringB5cxx11Ev", list_backends_);
  need(runtime, "_ZNK" + of_runtime + "13GetDeviceSpecEv", devices_);
  need(runtime,
       std::string("_ZN5armnn8OptimizeERKNS_8INetworkERKSt6vectorINS_9BackendIdESaIS4_EERKNS_"
                   "11IDeviceSpecERKNS_") +
           (is_old_ ? "16OptimizerOptions" : "22OptimizerOptionsOpaque") + "ENS_8OptionalIRS3_I" +
           kString + "SaISL_EEEE",
       optimize_);
  need(runtime,
       "_ZN" + of_runtime + "11LoadNetworkERiSt10unique_ptrINS_17IOptimizedNetworkEPFvPS3_EER" +
           kString,
       load_);
  need(runtime,
       "_ZN" + of_runtime +
           "15EnqueueWorkloadEiRKSt6vectorISt4pairIiNS_11ConstTensorEESaIS4_EERKS1_IS2_IiNS_"
           "6TensorEESaISA_EE" +
           (is_old_ ? "" : "S1_IjSaIjEESG_"),
       enqueue_);
  need(runtime, "_ZNK5armnn10TensorInfo11GetNumBytesEv", count_bytes_);
  if (!is_old_) {
    need(runtime, "_ZN5armnn22OptimizerOptionsOpaqueC1Ev", make_optimizer_options_);
    need(runtime, "_ZN5armnn10TensorInfo11SetConstantEb", set_constant_);
  }
  need(parser,
       "_ZN17armnnTfLiteParser13ITfLiteParser9CreateRawERKN5armnn8OptionalINS0_"
       "19TfLiteParserOptionsEEE",
       create_parser_);
  need(parser, "_ZN" + of_parser + "27CreateNetworkFromBinaryFileEPKc", parse_);
  need(parser, "_ZNK" + of_parser + "28GetSubgraphOutputTensorNamesB5cxx11Em", output_names_);
  need(parser, "_ZNK" + of_parser + "26GetNetworkInputBindingInfoEmRK" + kString, input_binding_);
  need(parser, "_ZNK" + of_parser + "27GetNetworkOutputBindingInfoEmRK" + kString, output_binding_);
  const std::string missing = runtime.missing().empty() ? parser.missing() : runtime.missing();
  if (missing.empty()) return {};
  return Error{"opline cannot drive Arm NN " + VersionOfArmNn() + ", which has no " + missing,
               "profile a program that runs the model with 'opline record'", Fault::kRuntime};
}

std::vector<std::string> Driven::Backends() const {
  const std::string listed = list_backends_(registry_());
  std::vector<std::string> backends;
  for (const std::string_view name : Split(listed, ", ")) {
    if (!name.empty()) backends.emplace_back(name);
  }
  std::ranges::sort(backends, {}, [](const std::string& name) {
    return std::tuple(name != "CpuAcc", name != "CpuRef", name);
  });
  return backends;
}

Status Driven::Load(const std::string& model, const std::vector<std::string>& backends,
                    std::vector<runner::Input>& inputs) try {
  const Zeros nothing{};
  void* parser = create_parser_(&nothing);
  const Owned network = parse_(parser, model.c_str());
  Zeros options{};
  if (!is_old_) make_optimizer_options_(&options);
  Owned optimized = optimize_(network.object, backends, devices_(runtime_), &options, &nothing);
  if (optimized.object == nullptr) return Failed("load the model", "no backend has all its layers");
  if (std::string message; load_(runtime_, network_, optimized, message) != 0)
    return Failed("load the model", message);
  return Bind(parser, inputs);
} catch (const std::exception& error) {
  return Failed("load the model", error.what());
}

Status Driven::Bind(void* parser, std::vector<runner::Input>& inputs) {
  for (runner::Input& input : inputs) {
    Binding binding = input_binding_(parser, 0, input.name);
    if (count_bytes_(binding.info) != input.data.size()) {
      return Error{"Arm NN runs a model only with the shapes that are stored in it, and '" +
                       input.name + "' has been given another",
                   "leave out --dim and --shape, or convert the model with that shape"};
    }
    if (!is_old_) set_constant_(binding.info, true);
    Append(binding, input.data.data(), inputs_);
  }
  for (const std::string& name : output_names_(parser, 0)) {
    const Binding binding = output_binding_(parser, 0, name);
    Append(binding, results_.emplace_back(count_bytes_(binding.info)).data(), outputs_);
  }
  return {};
}

// Each is the id, padding, the data's address and the TensorInfo. Nothing destroys them.
void Driven::Append(const Binding& binding, void* data, Tensors& tensors) const {
  const auto append = [&](const void* bytes, std::size_t size) {
    const auto* begin = static_cast<const std::byte*>(bytes);
    tensors.insert(tensors.end(), begin, begin + size);
  };
  const std::array<int, 2> id = {binding.id, 0};
  append(&id, sizeof(id));
  append(&data, sizeof(data));
  append(&binding.info, is_old_ ? kTensorInfoBytes22 : kTensorInfoBytes33);
}

Status Driven::Run() try {
  std::vector<unsigned> imported_in, imported_out;
  if (enqueue_(runtime_, network_, inputs_, outputs_, imported_in, imported_out) == 0) return {};
  return Failed("run the model", "a workload failed");
} catch (const std::exception& error) {
  return Failed("run the model", error.what());
}

opline_id Driven::model() const { return ModelOfNetwork(runtime_, network_); }

}  // namespace opline::armnn
