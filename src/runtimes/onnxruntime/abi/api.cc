#include "runtimes/onnxruntime/abi/api.h"

#include <dlfcn.h>

#include "base/strings.h"

namespace opline::onnxruntime {
namespace {

struct ApiBase {
  void* const* (*get_api)(std::uint32_t version);
  const char* (*get_version)();
};

// Errors reach us as values, so the library need not print them too.
constexpr int kLogOnlyFatal = 4;
constexpr int kNoSuchFile = 3;
constexpr int kInvalidProtobuf = 7;
constexpr int kInvalidGraph = 10;

bool IsNewEnough(std::string_view version) {
  const std::vector<std::string_view> parts = Split(version, ".");
  return parts.size() < 2 || parts[0] != "1" ||
         ParseNumber<std::uint32_t>(parts[1]).value_or(0) >= kApiVersion;
}

}  // namespace

Result<Api> Api::Bind(void* get_api_base) {
  return Bind(reinterpret_cast<const OrtApiBase* (*)()>(get_api_base)());
}

Result<Api> Api::Bind(const OrtApiBase* base) {
  const auto& entries = *reinterpret_cast<const ApiBase*>(base);
  Api api;
  api.version = entries.get_version();
  api.table = IsNewEnough(api.version) ? entries.get_api(kApiVersion) : nullptr;
  if (api.table == nullptr) {
    return Error{"ONNX Runtime " + api.version + " is not supported", "use version 1.16 or later",
                 Fault::kRuntime};
  }
#define OPLINE_BIND(position, name, ...) \
  api.name = reinterpret_cast<decltype(api.name)>(api.table[position]);
  OPLINE_ORT_FUNCTIONS(OPLINE_BIND)
#undef OPLINE_BIND
  return api;
}

Result<Api> Api::Load(const std::string& library) {
  const std::string hint =
      "install it with 'pip install onnxruntime', or name libonnxruntime.so "
      "with --runtime-lib";
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    return Error{std::string("cannot load ONNX Runtime: ") + dlerror(), hint, Fault::kRuntime};
  }
  void* get_base = dlsym(handle, "OrtGetApiBase");
  if (get_base == nullptr) {
    return Error{"'" + library + "' is not ONNX Runtime's library", hint, Fault::kRuntime};
  }
  OPLINE_LET(api, Bind(get_base));
  OPLINE_TRY(api.Check(api.CreateEnv(kLogOnlyFatal, "opline", &api.environment)));
  OPLINE_TRY(api.Check(api.GetAllocatorWithDefaultOptions(&api.allocator)));
  return api;
}

Status Api::Check(OrtStatus* status) const {
  if (status == nullptr) return {};
  const Owned<OrtStatus> owned(status, ReleaseStatus);
  const int code = GetErrorCode(status);
  const bool bad_file = code == kNoSuchFile || code == kInvalidProtobuf || code == kInvalidGraph;
  std::vector<std::string_view> lines = Split(GetErrorMessage(status), "\n");
  std::erase(lines, "");
  return Error{Join(lines, " "), "", bad_file ? Fault::kInput : Fault::kRuntime};
}

std::string Api::Take(char* text) const {
  std::string copy = text;
  ReleaseStatus(AllocatorFree(allocator, text));
  return copy;
}

Result<std::vector<std::string>> Api::Backends() const {
  char** names = nullptr;
  int count = 0;
  OPLINE_TRY(Check(GetAvailableProviders(&names, &count)));
  std::vector<std::string> backends;
  for (int i = 0; i < count; ++i) {
    std::string_view name = names[i];
    RemoveSuffix(name, "ExecutionProvider");
    backends.emplace_back(name);
  }
  OPLINE_TRY(Check(ReleaseAvailableProviders(names, count)));
  return backends;
}

}  // namespace opline::onnxruntime
