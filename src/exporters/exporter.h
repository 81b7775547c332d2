#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analysis/report.h"
#include "base/result.h"
#include "exporters/page.h"
#include "exporters/sink.h"

namespace opline {

struct Exporter {
  enum class Reader {
    kPerson,   // Every model and phase, and by default only the largest rows.
    kProgram,  // One model, with all its phases together.
    kViewer,   // Every model and phase.
    kBrowser,  // The same, with each row's time in every run.
  };
  std::string_view name;
  Reader reader;
  Status (*write)(std::span<const Report> reports, const Screen& screen, Sink& sink);
  bool is_foreign = false;  // It is another tool's format, for `opline export`.
  bool is_text = true;      // It can be shown on a terminal.
  Status (*check)(std::span<const Report> reports) = nullptr;
  bool wants_leaves = false;

  bool for_people() const { return reader == Reader::kPerson; }
};

inline constexpr std::size_t kDefaultTop = 25;

// Returns the reports' warnings. Without `top`, it shows as many rows as suit the exporter's
// reader.
Result<std::vector<std::string>> Render(const Profile& profile, const Exporter& exporter,
                                        ReportOptions options, std::optional<std::size_t> top,
                                        const Screen& screen, Sink& sink);

// Those of no runtime in particular.
std::span<const Exporter> GeneralExporters();

}  // namespace opline
