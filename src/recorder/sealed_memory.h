#pragma once

#include <cstddef>

#include "base/files.h"

// Memory that a recorded process shares with the collector. Reserved and sealed, it cannot fail
// either side later with SIGBUS.
namespace opline::recorder {

inline constexpr const char* kForeignLibrary =
    "its libopline does not match this opline; use this version's, or OPLINE_OUTPUT";

// The limit on file size covers such memory too.
std::size_t LargestSealedMemory();
Result<UniqueFd> CreateSealedMemory(const char* name, std::size_t size);
// Of another process's, which must be sealed.
Result<std::size_t> SizeOfSealedMemory(int fd);

}  // namespace opline::recorder
