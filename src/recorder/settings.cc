#include "recorder/settings.h"

#include <array>
#include <cstdlib>

#include "base/strings.h"

namespace opline::recorder {
namespace {

constexpr std::array kTexts = {std::pair{"OPLINE_COLLECTOR", &Settings::collector},
                               std::pair{"OPLINE_COLLECTOR_ACCESS", &Settings::collector_access},
                               std::pair{"OPLINE_OUTPUT", &Settings::output},
                               std::pair{"OPLINE_INSTRUMENTS", &Settings::instruments},
                               std::pair{"OPLINE_COUNTERS", &Settings::counters}};
constexpr std::array kNumbers = {
    std::pair{"OPLINE_COUNTER_PERIOD_US", &Settings::counter_period_us},
    std::pair{"OPLINE_ARMNN", &Settings::armnn},
    std::pair{"OPLINE_SAMPLE_EVERY", &Settings::sample_every},
    std::pair{"OPLINE_KEEP_LAST_MS", &Settings::keep_last_ms}};

}  // namespace

Result<Settings> Settings::FromEnvironment() {
  Settings settings;
  // A set-user-id program must not write where its caller says.
  for (const auto& [name, member] : kTexts) {
    if (const char* value = secure_getenv(name)) settings.*member = value;
  }
  for (const auto& [name, member] : kNumbers) {
    const char* value = secure_getenv(name);
    if (value == nullptr || *value == '\0') continue;
    const auto number = ParseNumber<std::uint32_t>(value);
    if (!number) return Error{std::string(name) + " must be a whole number"};
    settings.*member = *number;
  }
  if (settings.armnn != 0) return Settings{.armnn = 1, .sample_every = settings.sample_every};
  return settings;
}

std::map<std::string, std::string> Settings::ToEnvironment() const {
  std::map<std::string, std::string> variables;
  for (const auto& [name, member] : kTexts) variables[name] = this->*member;
  for (const auto& [name, member] : kNumbers) variables[name] = std::to_string(this->*member);
  return variables;
}

}  // namespace opline::recorder
