#pragma once

#include "analysis/first_runs.h"
#include "analysis/rows.h"

namespace opline {

// What it takes until a model has given its first result.
struct StartUp {
  struct SlowRow {
    std::string name;
    double extra_ns;  // Over its typical time.
  };

  const Loading* loading = nullptr;
  // These are known only if the recording holds the model's very first run.
  std::optional<Nanos> first_run{};
  std::optional<std::uint32_t> first_page_faults{};
  bool is_like_later_runs = false;   // In its phase and its inputs.
  std::vector<SlowRow> slow_rows{};  // The few that lose most in it, if it is.
};

// `rows` are by layer. Empty if nothing of it is known.
std::optional<StartUp> SummarizeStartUp(const Profile& profile, const Selection& selection,
                                        const FirstRun* first, const std::vector<Row>& rows);

// Empty if none of the row's steps ran in it.
std::optional<Nanos> TimeInFirstRun(const FirstRun& first, const Row& row);

}  // namespace opline
