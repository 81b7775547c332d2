#pragma once

#include <opline/opline.h>

// Names for jobs, which have none but that of their code.
namespace opline::hooks::pools {

// The function that holds the address or, in a stripped library, "libx.so+0x1a2b".
opline_id NameOfCode(const void* address);
// The class of an object with virtual functions.
opline_id NameOfClass(const void* object);

}  // namespace opline::hooks::pools
