#pragma once

#include "exporters/exporter.h"

// As Arm Compute Library's benchmark framework prints its results. Each report is a test.
namespace opline {

Status WriteAclJson(std::span<const Report> reports, const Screen& screen, Sink& sink);
Status WriteAclPretty(std::span<const Report> reports, const Screen& screen, Sink& sink);

inline constexpr Exporter kAclJsonExporter{.name = "acl-json",
                                           .reader = Exporter::Reader::kViewer,
                                           .write = WriteAclJson,
                                           .is_foreign = true};
inline constexpr Exporter kAclPrettyExporter{.name = "acl-pretty",
                                             .reader = Exporter::Reader::kViewer,
                                             .write = WriteAclPretty,
                                             .is_foreign = true};

}  // namespace opline
