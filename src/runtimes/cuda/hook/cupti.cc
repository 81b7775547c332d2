#include "runtimes/cuda/hook/cupti.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "base/strings.h"
#include "kit/hook/redirect.h"

namespace opline::cuda {

constinit Cupti g_cupti;

namespace {

namespace fs = std::filesystem;

// The best first. An empty folder leaves the search to the loader.
std::vector<fs::path> Candidates() {
  std::vector<fs::path> folders;
  std::vector<std::string> versions = {"13", "12"};
  for (const hook::Library& library : hook::LoadedLibraries()) {
    if (library.FindSymbol("cuptiSubscribe") != nullptr) return {library.path()};
    // CUPTI 13 needs a driver that is as new.
    const auto get_version = reinterpret_cast<int (*)(int*)>(library.Find("cuDriverGetVersion"));
    if (int driver = 0; get_version != nullptr && get_version(&driver) == 0 && driver < 13000)
      std::erase(versions, "13");
    const fs::path path = library.path();
    const std::string file = path.filename();
    if (std::string_view version = file; RemovePrefix(version, "libcudart.so.")) {
      versions = {std::string(version.substr(0, version.find('.')))};
      // As a toolkit and the two kinds of wheel have it.
      for (const char* beside : {".", "../extras/CUPTI/lib64", "../../cuda_cupti/lib"})
        folders.push_back(path.parent_path() / beside);
    }
  }
  folders.emplace_back();
  for (const char* home : {static_cast<const char*>(std::getenv("CUDA_HOME")), "/usr/local/cuda"}) {
    if (home == nullptr || *home != '/') continue;
    for (const char* below : {"lib64", "extras/CUPTI/lib64"})
      folders.push_back(fs::path(home) / below);
  }
  std::vector<fs::path> files;
  for (const fs::path& folder : folders) {
    for (const std::string& version : versions)
      files.push_back(folder / ("libcupti.so." + version));
  }
  return files;
}

}  // namespace

std::string Cupti::Bind() {
  void* library = nullptr;
  for (const fs::path& file : Candidates()) {
    if (library == nullptr) library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  }
  std::string problem;
#define OPLINE_BIND(name, ...)                                                                     \
  (name) = reinterpret_cast<decltype(name)>(library != nullptr ? dlsym(library, #name) : nullptr); \
  if ((name) == nullptr) problem = "this libcupti has no " #name;
  OPLINE_CUPTI_FUNCTIONS(OPLINE_BIND)
#undef OPLINE_BIND
  dlerror();  // Or the program would take our failures for its own.
  if (library == nullptr)
    return "libcupti was not found; 'pip install nvidia-cuda-cupti', and put its folder on "
           "LD_LIBRARY_PATH";
  if (!problem.empty()) return problem;
  std::uint32_t version = 0;
  if (const int result = cuptiGetVersion(&version); result != kSuccess)
    return "CUPTI does not work here (" + TextOf(result) + ")";
  if (version < kOldestVersion || version >= kFirstUnknownVersion)
    return "opline knows CUPTI of CUDA 12 and 13, and this is version " + std::to_string(version);
  return "";
}

std::string Cupti::TextOf(int result) const {
  const char* text = nullptr;
  cuptiGetResultString(result, &text);
  return text != nullptr ? text : "error " + std::to_string(result);
}

}  // namespace opline::cuda
