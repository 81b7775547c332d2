#include "collector/machine.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/utsname.h>

#include <array>
#include <ctime>
#include <fstream>

#include "recorder/clock.h"

namespace opline {
namespace {

std::string ProcessorName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "";
}

std::string UtcNow() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts));
  return text.data();
}

}  // namespace

std::vector<format::Property> DescribeMachine() {
  utsname system{};
  uname(&system);
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
  std::vector<format::Property> properties = {
      {0, "opline_version", OPLINE_VERSION},
      {0, "recorded_at", UtcNow()},
      {0, "host", system.nodename},
      {0, "system", fmt::format("{} {} {}", system.sysname, system.release, system.machine)},
      {0, "cpu", ProcessorName()},
      {0, "cores", std::to_string(CPU_COUNT(&cores))},
      {0, "clock", recorder::ClockName(recorder::ChooseClock())}};
  std::erase_if(properties,
                [](const format::Property& property) { return property.value.empty(); });
  return properties;
}

}  // namespace opline
