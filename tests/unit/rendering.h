#pragma once

#include "app/exporters.h"

namespace opline {

// What the exporter writes, or else its error.
inline std::string Rendered(const Profile& profile, std::string_view format,
                            const ReportOptions& options = {}) {
  std::string text;
  Sink sink = Sink::ToString(text);
  const auto warnings = Render(profile, FindExporter(format), options, std::nullopt, {}, sink);
  return warnings ? text : warnings.error().what;
}

}  // namespace opline
