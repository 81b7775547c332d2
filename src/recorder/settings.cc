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
    std::pair{"OPLINE_SAMPLE_EVERY", &Settings::sample_every},
    std::pair{"OPLINE_KEEP_LAST_MS", &Settings::keep_last_ms}};

// 0 if it is not set.
Result<std::uint32_t> NumberIn(const char* variable) {
  const char* value = secure_getenv(variable);
  if (value == nullptr || *value == '\0') return 0U;
  if (const auto number = ParseNumber<std::uint32_t>(value)) return *number;
  return Error{std::string(variable) + " must be a whole number"};
}

}  // namespace

Result<Settings> Settings::FromEnvironment(const char* server_variable) {
  Settings settings;
  // A set-user-id program must not write where its caller says.
  for (const auto& [name, member] : kTexts) {
    if (const char* value = secure_getenv(name)) settings.*member = value;
  }
  for (const auto& [name, member] : kNumbers) {
    OPLINE_LET(number, NumberIn(name));
    settings.*member = number;
  }
  OPLINE_LET(server, NumberIn(server_variable));
  if (server != 0) return Settings{.uses_server = true, .sample_every = settings.sample_every};
  return settings;
}

std::map<std::string, std::string> Settings::ToEnvironment() const {
  std::map<std::string, std::string> variables;
  for (const auto& [name, member] : kTexts) variables[name] = this->*member;
  for (const auto& [name, member] : kNumbers) variables[name] = std::to_string(this->*member);
  return variables;
}

}  // namespace opline::recorder
