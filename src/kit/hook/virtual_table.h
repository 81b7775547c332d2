#pragma once

#include <string_view>

#include "base/result.h"
#include "kit/hook/library.h"

namespace opline::hook {

// Finds a class's first virtual function in a loaded library. It goes by
// the run-time type information of the Itanium C++ ABI, so the library may be stripped.
Result<void**> FindVirtualTable(const Library& library, std::string_view mangled_type_name);

}  // namespace opline::hook
