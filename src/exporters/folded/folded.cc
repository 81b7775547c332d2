#include "exporters/folded/folded.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace opline {
namespace {

// The format has no escapes.
void Push(std::string& stack, std::string_view name) {
  if (name.empty()) return;
  std::string frame = Printable(name);
  std::replace(frame.begin(), frame.end(), ';', ':');
  // flamegraph.pl takes a number before the count for the first side of a differential.
  const std::size_t space = frame.find_last_not_of("0123456789.");
  if (space != std::string::npos && space + 1 < frame.size() && frame[space] == ' ')
    frame[space] = '_';
  stack += (stack.empty() ? "" : ";") + frame;
}

std::string StackOf(const Report& report, const Leaf& leaf) {
  std::string stack;
  Push(stack, report.model.name);
  if (report.selection.phase) Push(stack, report.profile.names[*report.selection.phase]);
  for (const Leaf::Module& module : leaf.modules) Push(stack, module.label);
  Push(stack, leaf.name.empty() ? "(unnamed)" : leaf.name);
  return stack;
}

}  // namespace

std::string WriteFolded(std::span<const Report> reports, const Screen& /*screen*/) {
  std::map<std::string, Nanos> totals;
  for (const Report& report : reports) {
    for (const Leaf& leaf : report.leaves) {
      const std::string stack = StackOf(report, leaf);
      totals[stack] += leaf.total;
      for (const auto& [name, time] : leaf.kernels) {
        std::string deeper = stack;
        Push(deeper, report.profile.names[name]);
        totals[deeper] += time;
        totals[stack] -= time;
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
