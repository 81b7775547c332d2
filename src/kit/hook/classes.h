#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Objects of a runtime's C++ classes, by the Itanium ABI.
namespace opline::hook {

inline void** VirtualTableOf(const void* object) { return *static_cast<void** const*>(object); }

template <typename Result, typename... Arguments>
Result CallVirtual(const void* object, std::size_t slot, Arguments... arguments) {
  return reinterpret_cast<Result (*)(const void*, Arguments...)>(VirtualTableOf(object)[slot])(
      object, arguments...);
}

// Without a function's parameters, and cut if it is very long.
std::string Demangle(const std::string& name);

// "a::B<c::D>". Empty if the class was built without type information.
std::string ClassOf(const void* object);

// "B", from "a::B<c::D>".
std::string_view Unqualified(std::string_view type);

}  // namespace opline::hook
