#pragma once

#include <optional>
#include <vector>

#include "analysis/accounting.h"
#include "analysis/rows.h"

namespace opline {

// A row for each thread, whose host time is when it was busy with a step or a job, and one for each
// queue of a device.
std::unique_ptr<RowBuilder> MakeThreadRowBuilder(const Profile& profile, const RunPlan& plan);

// The share of the wall time for which such a row was busy.
std::optional<double> Utilisation(const Row& row, const Accounting& account);

}  // namespace opline
