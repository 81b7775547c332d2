#pragma once

#include <opline/opline.h>

#include "kit/hook/library.h"

// Names for jobs, which have none but that of their code.
namespace opline::hook {

// The function that holds the address or, in a stripped library, "libx.so+0x1a2b".
opline_id NameOfCode(const void* address);
// Older versions of Clang call every region's body ".omp_outlined.", so the function that started
// it is put in front.
opline_id NameOfOutlined(const void* body, const void* return_address);
// It may lie where an unloaded library did.
void ForgetNamesIn(const Library& library);
// The class of an object with virtual functions.
opline_id NameOfClass(const void* object);

}  // namespace opline::hook
