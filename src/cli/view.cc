#include "cli/view.h"

#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "app/exporters.h"
#include "base/files.h"
#include "cli/console.h"

namespace opline::cli {
namespace {

bool AlsoGoesToStandardError(int fd) {
  struct stat ours {};
  struct stat errors {};
  return fstat(fd, &ours) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
         ours.st_dev == errors.st_dev && ours.st_ino == errors.st_ino;
}

Status WriteOut(int fd, std::string_view bytes) {
  const Status written = WriteAll(fd, bytes);
  if (written) return {};
  return Error{"cannot write the report: " + written.error().what, "check where it is sent"};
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
  OPLINE_TRY(WriteOut(fd, text));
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
  Sink sink([&](std::string_view bytes) { return WriteOut(fd, bytes); });
  OPLINE_LET(warnings, Render(profile, FindExporter(view.format), view.report, view.top,
                              DetectScreen(fd), sink));
  return Print("", warnings, view, fd);
}

}  // namespace opline::cli
