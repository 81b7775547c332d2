#pragma once

#include <string_view>

#include "base/result.h"

namespace opline::ort {

// Finds a class's first virtual function in the loaded library that contains `address`. It goes by
// the run-time type information of the Itanium C++ ABI, so the library may be stripped.
Result<void**> FindVirtualTable(const void* address, std::string_view mangled_type_name);

// Writes to a table that the loader may have made read-only, and leaves its page as it was.
class TablePatcher {
 public:
  explicit TablePatcher(void** slot);
  Status Set(void* function) const;

 private:
  void** slot_;
  bool read_only_;
};

}  // namespace opline::ort
