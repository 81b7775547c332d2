#include "kit/hook/classes.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "base/strings.h"

namespace opline::hook {
namespace {

// "f(int) [clone ._omp_fn.0]" becomes "f._omp_fn.0".
std::string WithoutParameters(std::string_view name) {
  std::string_view clone;
  if (const std::size_t mark = name.find(" [clone "); mark != std::string_view::npos) {
    clone = Split(name.substr(mark), " ]")[2];
    name = name.substr(0, mark);
  }
  RemoveSuffix(name, " const");
  for (int depth = 0; depth > 0 || name.ends_with(')');) {
    depth += (name.back() == ')' ? 1 : 0) - (name.back() == '(' ? 1 : 0);
    name.remove_suffix(1);
    if (depth == 0 || name.empty()) break;
  }
  return std::string(name).append(clone);
}

}  // namespace

std::string Demangle(const std::string& name) {
  constexpr std::size_t kLongest = 160;  // Templates can fill pages.
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string text = plain ? WithoutParameters(plain.get()) : name;
  return text.size() <= kLongest ? text : text.substr(0, kLongest) + "...";
}

std::string ClassOf(const void* object) {
  // Before the functions comes the type_info, if there is one: {its own table, name}.
  const auto* type = static_cast<const char* const*>(VirtualTableOf(object)[-1]);
  return type != nullptr ? Demangle(type[1] + (*type[1] == '*' ? 1 : 0)) : "";
}

std::string_view Unqualified(std::string_view type) {
  type = type.substr(0, type.find('<'));
  return type.substr(type.rfind(':') + 1);
}

}  // namespace opline::hook
