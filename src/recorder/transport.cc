#include "recorder/transport.h"

#include "base/strings.h"

namespace opline::recorder {

CollectorAddress CollectorAddress::Parse(std::string_view text) {
  std::vector<std::string_view> parts = Split(text, ",");
  parts.resize(4);
  return {std::string(parts[0]), ParseNumber<uid_t>(parts[1]).value_or(-1), std::string(parts[2]),
          ParseNumber<int>(parts[3]).value_or(-1)};
}

std::string CollectorAddress::Text() const {
  return socket + "," + std::to_string(user) + "," + key + "," + std::to_string(notice_board);
}

}  // namespace opline::recorder
