#include "cli/view.h"

#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "base/files.h"
#include "cli/console.h"
#include "exporters/exporter.h"

namespace opline::cli {
namespace {

constexpr std::size_t kMostTables = 10;

bool AlsoGoesToStandardError(int fd) {
  struct stat ours {};
  struct stat errors {};
  return fstat(fd, &ours) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
         ours.st_dev == errors.st_dev && ours.st_ino == errors.st_ino;
}

}  // namespace

Status CheckDestination(const View& view, int fd) {
  const Exporter& exporter = FindExporter(view.format);
  if (exporter.is_text || isatty(fd) != 1) return {};
  if (exporter.is_foreign) return Error{view.format + " is not for a terminal", "add -o FILE"};
  return Error{view.format + " is not for a terminal",
               fd == STDOUT_FILENO
                   ? "send it to a file: > report.html"
                   : "record first, then: opline report FILE --format html > report.html"};
}

Status Print(std::string_view text, const std::vector<std::string>& warnings, const View& view,
             int fd) {
  if (const Status written = WriteAll(fd, text); !written) {
    return Error{"cannot write the report: " + written.error().what, "check where it is sent"};
  }
  if (FindExporter(view.format).for_people() ? AlsoGoesToStandardError(fd)
                                             : fd == STDERR_FILENO && view.format == "json")
    return {};
  std::set<std::string> said;
  for (const std::string& warning : warnings) {
    if (said.insert(warning).second) Warn(warning);
  }
  return {};
}

Status PrintReport(const Profile& profile, const View& view, int fd) {
  const Exporter& exporter = FindExporter(view.format);
  ReportOptions options = view.report;
  options.for_people = exporter.reader != Exporter::Reader::kProgram;
  options.keeps_runs = exporter.reader == Exporter::Reader::kBrowser;
  options.top = view.top.value_or(exporter.for_people() ? kDefaultTop : 0);
  if ((exporter.for_people() || options.keeps_runs) && view.top != 0U)
    options.most_tables = kMostTables;
  OPLINE_LET(reports, BuildReports(profile, options));
  if (exporter.check != nullptr) OPLINE_TRY(exporter.check(reports));
  std::vector<std::string> warnings;
  for (const Report& report : reports)
    warnings.insert(warnings.end(), report.warnings.begin(), report.warnings.end());
  return Print(exporter.write(reports, DetectScreen(fd)), warnings, view, fd);
}

}  // namespace opline::cli
