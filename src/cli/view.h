#pragma once

#include <optional>
#include <string>

#include "analysis/report.h"
#include "base/result.h"
#include "exporters/exporter.h"
#include "profile/profile.h"

namespace opline::cli {

// The options of every verb that prints a report.
struct View {
  ReportOptions report;
  std::string format = "table";
  std::optional<std::size_t> top;
};

// Call it before the work, which may be long.
Status CheckDestination(const View& view, int fd);
// The warnings also go to standard error, unless the text has them and goes there too.
Status Print(std::string_view text, const std::vector<std::string>& warnings, const View& view,
             int fd);
Status PrintReport(const Profile& profile, const View& view, int fd);

}  // namespace opline::cli
