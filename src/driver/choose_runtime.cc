#include "driver/choose_runtime.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"

namespace opline {
namespace {

// 0 if it cannot run the format.
int ScoreFor(const RuntimeInfo& runtime, const ModelFormat* format) {
  if (runtime.run == nullptr) return 0;
  for (const FormatScore& taken : runtime.run->formats) {
    if (taken.format == format) return taken.score;
  }
  return 0;
}

}  // namespace

std::vector<std::string> NamesOfDrivenRuntimes(RuntimeList runtimes) {
  std::vector<std::string> names;
  for (const RuntimeInfo* runtime : runtimes) {
    if (runtime->run != nullptr) names.emplace_back(runtime->name);
  }
  return names;
}

Result<const RuntimeInfo*> ChooseRuntime(RuntimeList runtimes, const ModelFile& file,
                                         const std::string& name, std::string_view option_prefix) {
  std::vector<const RuntimeInfo*> able;
  std::copy_if(runtimes.begin(), runtimes.end(), std::back_inserter(able),
               [&](const RuntimeInfo* one) { return ScoreFor(*one, file.format) > 0; });
  std::stable_sort(able.begin(), able.end(), [&](const RuntimeInfo* a, const RuntimeInfo* b) {
    return ScoreFor(*a, file.format) > ScoreFor(*b, file.format);
  });
  if (able.empty()) {
    return Error{fmt::format("opline drives no runtime for {} files", file.format->title),
                 "profile a program that runs it with 'opline record'"};
  }
  std::vector<std::string_view> names;
  for (const RuntimeInfo* runtime : able) {
    if (name.empty() || runtime->name == name) return runtime;
    names.push_back(runtime->name);
  }
  return Error{fmt::format("the runtime '{}' cannot run '{}', whose format is {}", name, file.path,
                           file.format->title),
               fmt::format("choose {} with {}runtime, or name no runtime", Join(names, " or "),
                           option_prefix)};
}

}  // namespace opline
