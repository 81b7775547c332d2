#include "exporters/folded/folded.h"

#include <algorithm>
#include <map>

#include "analysis/row_parts.h"
#include "base/text.h"

namespace opline {
namespace {

// The format has no escapes.
void Push(std::string& stack, std::string_view name) {
  if (name.empty()) return;
  std::string frame = Printable(name);
  std::replace(frame.begin(), frame.end(), ';', ':');
  stack += (stack.empty() ? "" : ";") + frame;
}

std::string StackOf(const Report& report, const Row& row) {
  std::string stack;
  Push(stack, report.model.name);
  if (report.selection.phase) Push(stack, report.profile.names[*report.selection.phase]);
  std::string_view name = row.name;
  const std::vector<Row> modules = ModulesOf(report, row);
  for (const Row& module : modules) Push(stack, module.subtree.value_or(Subtree()).label);
  if (!modules.empty()) name = NameWithin(modules.back(), row);
  Push(stack, name.empty() ? "(unnamed)" : name);
  return stack;
}

}  // namespace

std::string WriteFolded(std::span<const Report> reports, const Screen& /*screen*/) {
  std::map<std::string, Nanos> totals;
  for (const Report& report : reports) {
    const std::vector<std::vector<Row>> kernels = KernelsOfRows(report);
    for (std::size_t i = 0; i < report.rows.size(); ++i) {
      const std::string stack = StackOf(report, report.rows[i]);
      totals[stack] += report.rows[i].total();
      for (const Row& kernel : kernels[i]) {
        if (!kernel.device) continue;
        std::string deeper = stack;
        Push(deeper, kernel.kernel.value_or(""));
        totals[deeper] += *kernel.device;
        totals[stack] -= *kernel.device;
      }
    }
  }
  std::string text;
  for (const auto& [stack, total] : totals) {
    if (total > Nanos(0)) text += stack + " " + std::to_string(total.count()) + "\n";
  }
  return text;
}

}  // namespace opline
