#pragma once

#include "kit/hook/library.h"

namespace opline::hook {

// Each hook defines this. It is shown every library of the process, perhaps more than once. One
// that is loaded after the hook is shown before its constructors have run.
void Attach(const Library& library);

}  // namespace opline::hook
