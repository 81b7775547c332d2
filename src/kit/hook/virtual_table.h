#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "kit/hook/library.h"

namespace opline::hook {

// The virtual tables in a loaded library. They are found by the run-time type information of the
// Itanium C++ ABI, so the library may be stripped. Classes go by their mangled names, and a table
// by the place of its first function.
class VirtualTables {
 public:
  explicit VirtualTables(const Library& library);

  // A `name` that ends in '*' is a prefix. It must fit exactly one class.
  Result<void**> Find(std::string_view name) const;
  // Those of the classes that have `base` at their beginning.
  std::vector<void**> DerivedFrom(std::string_view base) const;
  static const char* NameOf(void* const* table);
  int CountSlots(void* const* table) const;

 private:
  bool IsCode(const void* address) const { return LiesIn(PF_X, address, 1); }
  bool LiesIn(ElfW(Word) flag, const void* address, std::size_t size) const;
  bool IsNamed(void* const* type, std::string_view name) const;
  bool Derives(void* const* type, std::string_view base) const;

  Library library_;
  std::vector<void**> tables_;
};

}  // namespace opline::hook
