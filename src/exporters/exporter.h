#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analysis/report.h"
#include "exporters/page.h"

namespace opline {

struct Exporter {
  std::string_view name;
  // It is read by people: it shows every model and phase, and by default only the largest rows.
  bool for_people;
  // It is another tool's format, for `opline export`. It too covers every model and phase.
  bool is_foreign = false;
  std::string (*write)(std::span<const Report> reports, const Screen& screen);
};

std::span<const Exporter> Exporters();
// The name must be one of theirs.
const Exporter& FindExporter(std::string_view name);

}  // namespace opline
