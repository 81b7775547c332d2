#pragma once

#include <optional>
#include <string>

#include "analysis/report.h"
#include "base/result.h"
#include "profile/profile.h"

namespace opline::cli {

// The options of every verb that prints a report.
struct View {
  ReportOptions report;
  std::string format = "table";
  std::optional<std::size_t> top;
};

Status PrintReport(const Profile& profile, const View& view, int fd);

}  // namespace opline::cli
