#include "recorder/machine.h"

#include <sched.h>
#include <sys/utsname.h>

#include <array>
#include <cmath>
#include <filesystem>

#include "base/strings.h"
#include "base/time_of_day.h"
#include "recorder/clock.h"
#include "recorder/cpu_limit.h"
#include "recorder/processor_name.h"

namespace opline::recorder {
namespace {

std::string CommandText(const Command& command) {
  std::vector<std::string> words;
  for (const std::string& word : command.words) {
    // "--model=m.onnx" and "x=x.npy" name files too.
    const std::filesystem::path whole = word, value = word.substr(word.find('=') + 1);
    std::error_code ignored;
    if (command.is_kept_whole) {
      words.push_back(ShellWord(word));
    } else if (words.empty() || is_regular_file(whole, ignored)) {
      words.push_back(ShellWord(whole.filename().string()));
    } else if (is_regular_file(value, ignored)) {
      words.push_back(ShellWord(value.filename().string()));
    }
  }
  return Join(words, " ");
}

}  // namespace

std::vector<format::Property> DescribeMachine(const Command& command) {
  utsname system{};
  uname(&system);
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
  std::vector<format::Property> properties = {
      {0, "command", CommandText(command)},
      {0, "command_kept", command.is_kept_whole ? "whole" : "files"},
      {0, "opline_version", OPLINE_VERSION},
      {0, "recorded_at", UtcText(SinceEpoch())},
      {0, kEpochOffsetKey, std::to_string(EpochOffset().count())},
      {0, "host", system.nodename},
      {0, "system", Join(std::array{system.sysname, system.release, system.machine}, " ")},
      {0, "cpu", ProcessorName()},
      {0, "cores", std::to_string(CPU_COUNT(&cores))},
      {0, "clock", ClockName(ChooseClock())}};
  if (const std::optional<CpuLimit> limit = CpuLimit::Find("/proc/self/cgroup"))
    properties.push_back(
        {0, "cpu_limit_percent", std::to_string(std::llround(100 * limit->processors))});
  std::erase_if(properties,
                [](const format::Property& property) { return property.value.empty(); });
  return properties;
}

}  // namespace opline::recorder
