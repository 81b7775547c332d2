#include "runtimes/openvino/runner/api.h"

#include <dlfcn.h>

#include <array>

#include "base/strings.h"

namespace opline::openvino {

Result<CApi> CApi::Open(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  if (handle == nullptr) {
    return Error{"cannot load OpenVINO: " + std::string(dlerror()),
                 "name libopenvino_c.so, or the folder that holds it, with --runtime-lib",
                 Fault::kRuntime};
  }
  std::string missing;
  const auto find = [&]<typename Function>(const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    if (function == nullptr && missing.empty()) missing = name;
  };
  CApi api{};
  int (*get_version)(std::array<const char*, 2>*) = nullptr;
  find("ov_get_openvino_version", get_version);
  find("ov_get_last_err_msg", api.last_error);
  find("ov_core_create", api.create_core);
  find("ov_core_compile_model_from_file", api.compile_file);
  find("ov_compiled_model_get_property", api.property);
  find("ov_compiled_model_inputs_size", api.count_inputs);
  find("ov_compiled_model_outputs_size", api.count_outputs);
  find("ov_compiled_model_create_infer_request", api.create_request);
  find("ov_infer_request_get_tensor", api.input_named);
  find("ov_infer_request_get_input_tensor_by_index", api.input_at);
  find("ov_infer_request_get_output_tensor_by_index", api.output_at);
  find("ov_infer_request_infer", api.infer);
  find("ov_tensor_set_shape", api.set_shape);
  find("ov_tensor_get_shape", api.shape);
  find("ov_tensor_get_byte_size", api.count_bytes);
  find("ov_tensor_data", api.data);
  if (!missing.empty()) {
    return Error{
        "'" + library + "' is not OpenVINO's C library, or is too old: it has no " + missing,
        "name libopenvino_c.so of 2024 or later, or the folder that holds it", Fault::kRuntime};
  }
  find("ov_core_add_extension", api.add_extension);
  std::array<const char*, 2> version{"", ""};
  get_version(&version);
  api.version = std::string(Split(version[0], "-").front());
  return api;
}

// Each layer that passes an error on puts its own source line in front.
Status CApi::Check(int status) const {
  if (status == 0) return {};
  const char* message = last_error();
  std::vector<std::string_view> lines = Split(message != nullptr ? message : "", "\n");
  std::erase_if(lines, [](std::string_view line) {
    return line.empty() || line.starts_with("Exception from ") || line.starts_with("Check '");
  });
  return Error{lines.empty() ? "status " + std::to_string(status) : Join(lines, " "), "",
               Fault::kRuntime};
}

}  // namespace opline::openvino
