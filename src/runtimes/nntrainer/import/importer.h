#pragma once

#include "kit/import/importer.h"

namespace opline::nntrainer {

bool IsReport(std::string_view first_bytes);
Result<Profile> ImportReport(ByteStream& input);

inline constexpr Importer kReportImporter{.name = "nntrainer",
                                          .description = "NNTrainer's report",
                                          .sign = Sign::kText,
                                          .sniff = IsReport,
                                          .read = ImportReport};

}  // namespace opline::nntrainer
