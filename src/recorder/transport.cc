#include "recorder/transport.h"

#include "base/strings.h"

namespace opline::recorder {

CollectorAddress CollectorAddress::From(const Settings& settings) {
  std::vector<std::string_view> parts = Split(settings.collector_access, ",");
  parts.resize(3);
  return {settings.collector, ParseNumber<uid_t>(parts[0]).value_or(-1), std::string(parts[1]),
          ParseNumber<int>(parts[2]).value_or(-1)};
}

void CollectorAddress::WriteTo(Settings& settings) const {
  settings.collector = socket;
  settings.collector_access = std::to_string(user) + "," + key + "," + std::to_string(notice_board);
}

}  // namespace opline::recorder
