#include "cli/top_view.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "base/time_of_day.h"
#include "exporters/live_page.h"
#include "exporters/table/table.h"
#include "exporters/words.h"

namespace opline::cli {
namespace {

constexpr std::array kLiveGroupings = {Grouping::kLayer, Grouping::kPattern, Grouping::kModule,
                                       Grouping::kType, Grouping::kBackend};

using ModelAndPhase = std::pair<std::string, std::string>;

ModelAndPhase SubjectOf(const Report& report) {
  return {report.model.name, PhaseOf(report.profile, report.selection)};
}

std::size_t CountLines(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

void KeepFirstRows(Grid& grid, std::size_t rows) {
  if (rows >= grid.bars.size()) return;
  grid.bars.resize(rows), grid.indents.resize(rows);
  for (Grid::Column& column : grid.columns) column.cells.resize(rows);
}

}  // namespace

bool TopView::Press(char key) {
  if (key == 'g') {
    const auto* next = std::ranges::find(kLiveGroupings, shown_by_);
    options_.by = shown_by_ = next >= kLiveGroupings.end() - 1 ? kLiveGroupings.front() : next[1];
    options_.depth = 0;
  } else if (key == 's') {
    const auto* next = std::ranges::find(kLiveSortKeys, options_.sort.value_or(SortKey::kTypical),
                                         &SortChoice::second);
    options_.sort = (next >= kLiveSortKeys.end() - 1 ? kLiveSortKeys.front() : next[1]).second;
  } else if (key == 'm') {
    ++steps_on_;
  }
  return key == 'g' || key == 's' || key == 'm';
}

Result<std::vector<Report>> TopView::Reports(const Profile* profile, std::size_t rows) const {
  constexpr std::size_t kMostTables = 32;
  std::vector<Report> with_runs;
  // A model or a phase that was asked for may only have been idle.
  if (profile == nullptr || !Select(*profile, options_.selection, true, 1)) return with_runs;
  ReportOptions options = options_;
  options.for_people = options.is_text = options.has_only_times = true;
  options.top = options.top_of_patterns = rows;
  options.most_tables = kMostTables;
  OPLINE_LET(reports, BuildReports(*profile, options));
  for (Report& report : reports) {
    if (!report.selection.runs.empty()) with_runs.push_back(std::move(report));
  }
  return with_runs;
}

// It shows the costliest until another is chosen. The others follow by name, as their costs keep
// changing.
const Report& TopView::Choose(std::span<const Report> reports, std::size_t& position) {
  std::vector<const Report*> sorted;
  for (const Report& report : reports) sorted.push_back(&report);
  const auto subject = [](const Report* report) { return SubjectOf(*report); };
  std::ranges::sort(sorted, {}, [&](const Report* report) {
    return std::pair(subject(report), report->selection.model);
  });
  const auto first_of = [&](const ModelAndPhase& wanted) {
    return static_cast<std::size_t>(std::ranges::find(sorted, wanted, subject) - sorted.begin());
  };
  const ModelAndPhase costliest = SubjectOf(*std::ranges::max_element(
      reports, {}, [](const Report& report) { return report.accounting.wall; }));
  const ModelAndPhase wanted = shown_.value_or(costliest);
  const auto copies = static_cast<std::size_t>(std::ranges::count(sorted, wanted, subject));
  position =
      copies > 0 ? first_of(wanted) + std::min(shown_copy_, copies - 1) : first_of(costliest);
  // One that is idle for a while is shown again when it is back.
  if (steps_on_ == 0) return *sorted[position];
  position = (position + std::exchange(steps_on_, 0)) % sorted.size();
  shown_ = subject(sorted[position]);
  shown_copy_ = position - first_of(*shown_);
  return *sorted[position];
}

std::string TopView::NoRunsText(const Profile* profile, Nanos period) const {
  const std::string text =
      fmt::format("none in the last {:.3g} s", std::chrono::duration<double>(period).count());
  if (profile == nullptr) return text;
  const auto selected = Select(*profile, options_.selection, true, 1);
  return selected
             ? text
             : fmt::format("{}, as {}; {}", text, selected.error().what, selected.error().hint);
}

Result<std::string> TopView::OnScreen(const Profile* profile, Nanos period, const Screen& screen,
                                      std::size_t lines) {
  OPLINE_LET(reports, Reports(profile, top_.value_or(lines)));
  Page page{.header = {{"Runs", NoRunsText(profile, period)}}};
  std::size_t position = 0;
  if (!reports.empty()) {
    const Report& report = Choose(reports, position);
    page = LivePageOf(report, period);
    shown_by_ = report.by;
  }
  const auto* order = std::ranges::find(kLiveSortKeys, options_.sort.value_or(SortKey::kTypical),
                                        &SortChoice::second);
  page.header.emplace_back("Keys",
                           fmt::format("g group: {}, s sort: {}, m model: {} of {}, q quit",
                                       AsciiLower(GroupingName(shown_by_)), order->first,
                                       std::min(position + 1, reports.size()), reports.size()));
  const std::size_t needed = CountLines(WriteTable({&page, 1}, screen));
  constexpr std::size_t kFewestRows = 5;
  for (Grid& grid : page.grids) {
    const std::size_t others = needed - grid.bars.size();
    KeepFirstRows(grid, std::max(lines - std::min(others, lines), kFewestRows));
  }
  return WriteTable({&page, 1}, screen);
}

Result<std::string> TopView::AsText(const Profile* profile, Nanos period,
                                    const Screen& screen) const {
  constexpr std::size_t kUsualRows = 10;
  OPLINE_LET(reports, Reports(profile, top_.value_or(kUsualRows)));
  std::vector<Page> pages;
  for (const Report& report : reports) pages.push_back(LivePageOf(report, period));
  if (pages.empty()) pages.push_back({.header = {{"Runs", NoRunsText(profile, period)}}});
  pages.front().header.emplace(pages.front().header.begin(), "Time", UtcText(SinceEpoch()));
  return WriteTable(pages, screen) + "\n";
}

}  // namespace opline::cli
