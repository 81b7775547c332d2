#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "cli/view.h"

namespace opline::cli {

using SortChoice = std::pair<const char*, SortKey>;
inline constexpr std::array<SortChoice, 5> kLiveSortKeys = {{{"typical", SortKey::kTypical},
                                                             {"max", SortKey::kMax},
                                                             {"calls", SortKey::kCalls},
                                                             {"index", SortKey::kIndex},
                                                             {"name", SortKey::kName}}};

// What `top` shows of a profile, as its keys have chosen.
class TopView {
 public:
  explicit TopView(const View& view) : options_(view.report), top_(view.top) {}

  // Returns whether the key is one of its own.
  bool Press(char key);
  // `profile` has the runs of the last `period`, or is null if there were none.
  // One model and phase in so many lines, after a line about the keys.
  Result<std::string> OnScreen(const Profile* profile, Nanos period, const Screen& screen,
                               std::size_t lines);
  // Every model and phase.
  Result<std::string> AsText(const Profile* profile, Nanos period, const Screen& screen) const;

 private:
  Result<std::vector<Report>> Reports(const Profile* profile, std::size_t rows) const;
  const Report& Choose(std::span<const Report> reports, std::size_t& position);
  std::string NoRunsText(const Profile* profile, Nanos period) const;

  ReportOptions options_;
  std::optional<std::size_t> top_;
  std::optional<std::pair<std::string, std::string>> shown_;  // A model and a phase.
  std::size_t shown_copy_ = 0;                                // Sessions of one file have one name.
  std::size_t steps_on_ = 0;  // To further models, as asked for since the last drawing.
  Grouping shown_by_ = Grouping::kLayer;
};

}  // namespace opline::cli
